"""The roofline section: each kernel's FLOP rate against its arithmetic intensity."""
