"""A picture seen by birdcage coils, with every R-th row of k-space."""
