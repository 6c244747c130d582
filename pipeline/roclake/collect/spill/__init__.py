"""Scratch files that hold values and events during an import, to bound its memory."""
