"""The Parquet tables that collection writes and analysis reads."""
