"""Whether to trust a fit: one check a file, each returning findings."""
