"""Groups files into runs, passes and processes, and builds each run's raw tables.

Counter values are never all in memory. A reader writes them to scratch files, and returns a handle
on those (see `collect.spill`). `tables.run_tables` reads them back in partitions twice: to
summarise them, and to store them.
"""
