"""Bayesian estimation of a frame's hyperparameters, after Chaari (2011)."""
