"""The reader of rocpd, which is rocprofv3's SQLite database."""
