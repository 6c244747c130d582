"""Unattended processing: each round imports new recordings and analyses stale runs."""
