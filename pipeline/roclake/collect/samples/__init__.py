"""Counter values on their way from a reader to the lake, in bounded memory."""
