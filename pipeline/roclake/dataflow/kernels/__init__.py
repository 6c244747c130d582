"""Kernel graphs as rocRoller serialises them."""
