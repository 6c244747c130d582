"""Compare a run with a baseline: pair its kernels, test their changes, and apply the gates."""
