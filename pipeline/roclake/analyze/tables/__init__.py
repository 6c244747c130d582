"""The analysed tables, with a module for each."""
