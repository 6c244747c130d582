"""Comparisons and histories, laid out for the terminal or as Markdown."""
