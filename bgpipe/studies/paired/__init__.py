"""Real noisy files beside their references."""
