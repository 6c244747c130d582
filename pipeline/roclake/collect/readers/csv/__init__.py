"""What the readers of CSV formats share: parsing, typed columns, and long and wide tables."""
