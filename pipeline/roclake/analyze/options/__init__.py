"""The options of an analysis: those that are given, and those that a run keeps."""
