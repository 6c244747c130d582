"""Turns a traced process into rows of the lake's tables."""
