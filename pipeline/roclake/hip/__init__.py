"""Formats the arguments of HIP calls as text, and parses that text into typed columns."""
