"""Exactly sparse vectors behind random matrices, and where their recovery succeeds."""
