"""What the formats of rocprofiler-sdk share: JSON, rocpd and CSV."""
