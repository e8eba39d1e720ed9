"""Figures: a Dataset in, a matplotlib Figure out."""
