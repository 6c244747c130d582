"""Verifies committed runs, and deletes the files that no commit lists."""
