"""Reproducible experiments: simulate, estimate and score, collect."""
