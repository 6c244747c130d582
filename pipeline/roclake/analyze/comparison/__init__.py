"""Compare kernels across runs: two runs side by side, regression gates, and a kernel's history."""
