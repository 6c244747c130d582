"""Traces reads and writes in rocRoller kernel graphs and in recorded HIP programs."""
