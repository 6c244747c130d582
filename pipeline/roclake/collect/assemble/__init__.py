"""Grouping files into runs, passes and processes, and building each run's raw tables."""
