"""Pass 6: lower planned metrics to Polars plans.

inputs      scan counter_samples, filter, and group by dispatch
dimensions  the joins and group-bys of formulas that keep dimensions
formulas    each metric as expressions over its inputs' columns
tables      the rows of the metric tables, with a group-by for the kernels' values
"""
