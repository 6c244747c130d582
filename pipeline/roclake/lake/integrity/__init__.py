"""Detecting damaged files before Polars reads them."""
