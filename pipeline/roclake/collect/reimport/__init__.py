"""Finds the runs that an earlier release made of the recordings that are being imported again."""
