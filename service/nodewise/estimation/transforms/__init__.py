"""The mathematics of the preparation steps."""
