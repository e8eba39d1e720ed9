"""A PSF whose width is wrong, and how each method bears that."""
