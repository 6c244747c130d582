"""The reader of rocprof v1's results.db and results.json, which hold the same tables."""
