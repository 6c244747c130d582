"""What the readers of rocprofiler-sdk's formats share: JSON, rocpd and CSV."""
