"""The declarations of the lake's tables. Importing a module registers its tables, in this order."""

from roclake.lake.tables import raw, events, analysed, summaries, breakdown, instructions, dataflow  # noqa: F401, I001
