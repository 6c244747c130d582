"""The functions that give out tables and reports."""
