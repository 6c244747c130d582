"""The reader of rocprofv3's JSON."""
