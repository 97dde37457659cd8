"""The Gaussian node model, which sees the data through its Gram matrix."""
