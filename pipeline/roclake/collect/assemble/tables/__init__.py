"""Builds one run's raw tables from its captures."""
