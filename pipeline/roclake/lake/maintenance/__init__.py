"""Verifying committed runs, and deleting the files that no commit lists."""
