"""From rows to correlations: weights, the coding of variables, gaps and the latent scale."""
