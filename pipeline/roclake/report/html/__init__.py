"""The single-file HTML report. Each section has a module, and `page` puts them together."""
