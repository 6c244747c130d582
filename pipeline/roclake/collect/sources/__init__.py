"""Finding the files of a recording in folders, archives and S3, and reading their bytes."""
