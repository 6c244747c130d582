"""Planning counter passes, and running rocprofv3 for each."""
