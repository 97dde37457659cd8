"""Tests of every pair's partial correlation, and the edges at a false discovery rate.

A `pair_test` answers for one block of pairs at a time. `tails` widens it for data that is not Gaussian, and `fdr` goes
through the blocks and keeps what Benjamini-Hochberg needs.
"""
