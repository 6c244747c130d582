"""Choosing some of a run's dispatches, in the same way for every command."""
