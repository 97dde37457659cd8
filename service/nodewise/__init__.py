"""Gaussian graphical models by nodewise lasso regression."""

__version__ = "0.1.0"
