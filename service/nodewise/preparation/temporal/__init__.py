"""From a table to its lagged rows, with the account of how they were prepared.

The steps that repair cells and columns come before the rows are lagged. Fixed effects and trends go afterwards, and so
does the step for gaps, since a cell that was filled from its own row would blur what predicts what.
"""
