"""Which kernels each marker range launched, and the tables of ranges and operators."""
