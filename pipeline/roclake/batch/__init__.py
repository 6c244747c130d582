"""Unattended work on many runs: one round imports what is new and analyses what is stale."""
