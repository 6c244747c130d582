"""Plans counter passes, runs rocprofv3 for each, and imports its output."""
