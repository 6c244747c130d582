"""The command line: the commands, and the options and output that they share."""
