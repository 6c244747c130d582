"""Running lowered metrics in bounded pieces: from samples to cells, and from cells to tables."""
