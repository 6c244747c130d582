"""What the readers of CSV formats share."""
