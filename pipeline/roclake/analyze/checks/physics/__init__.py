"""Checks of a run's inputs against what the hardware can do.

They run whenever a request is compiled, so they also cover the runs that an earlier release stored.
What they find goes into the run's metadata, from which the compiler leaves it out or marks it.
"""
