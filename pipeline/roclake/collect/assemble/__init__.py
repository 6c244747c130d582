"""Groups files into runs, passes and processes, and builds each run's raw tables.

Counter values are never all in memory. A reader writes them to scratch files (`spill`), and returns
a handle on those (`samples`). They are read back in parts (`partitions`), to be summarised
(`counter_statistics`) and then stored (`sample_rows`). `run_tables` does these steps in order.
"""
