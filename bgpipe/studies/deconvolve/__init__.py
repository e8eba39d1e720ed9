"""Bernoulli-Gaussian wavelet coefficients, blurred: the paper's Figures 4 and 5."""
