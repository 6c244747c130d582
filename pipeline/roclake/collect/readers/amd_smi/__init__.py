"""The reader of the logs of `amd-smi metric` and `amd-smi monitor`."""
