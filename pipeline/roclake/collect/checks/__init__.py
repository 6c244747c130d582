"""Checks a recording for values that are missing, inconsistent or physically impossible."""
