"""Limits on definitions. They are far above real use, and refuse a runaway one at once."""

EXPRESSION_CHARACTERS = 100_000
DEPTH = 400
EXPANDED_NODES = 20_000
INDEX = 32_767
YAML_BYTES = 64 * 2**20
YAML_DEPTH = 50
YAML_NODES = 5_000_000
