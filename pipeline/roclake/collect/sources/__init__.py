"""Finds the files of a recording in folders, archives and S3, and reads their bytes."""
