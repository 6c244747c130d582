"""Describes the ROCm releases, and finds the one that is installed."""
