"""Tests of every pair's partial correlation, and the edges at a false discovery rate.

A test (`exact` or `neighbourhood`) answers for one `tile` of pairs at a time. `tails` widens it for data that is not
Gaussian, and `discoveries` goes through the tiles and keeps what Benjamini-Hochberg needs.
"""
