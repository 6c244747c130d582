"""Tracks a program's buffers, and the bytes that each call reads and writes."""
