"""The declarations of the lake's tables."""
