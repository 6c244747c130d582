"""The commands. Each imports the API only when it runs, so that `--help` does not load Polars."""
