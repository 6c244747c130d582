"""The reader of the traces that PyTorch's profiler, Kineto, writes in Chrome's JSON format."""
