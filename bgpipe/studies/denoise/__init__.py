"""Bernoulli-Gaussian samples in noise: the paper's Figures 1 and 2."""
