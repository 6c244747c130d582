"""The functions that write analysed tables."""
