"""Checks for what a recording cannot truly have measured."""
