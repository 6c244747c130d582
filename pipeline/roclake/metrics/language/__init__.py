"""The expression language: its grammar, its tree, and its functions."""
