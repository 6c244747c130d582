"""Looks for races, leaks and other defects in a traced program."""
