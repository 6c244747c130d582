"""The reader of rocprof-compute's workload folders."""
