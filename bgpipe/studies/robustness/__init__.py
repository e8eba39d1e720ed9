"""Wider blurs than the paper's, between tuned peers and the bound that knows the support."""
