"""The node model for tables with binary, categorical or count nodes: a generalised linear model for each."""
