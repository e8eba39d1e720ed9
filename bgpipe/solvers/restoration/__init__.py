"""Denoising and deblurring with the wavelet prior."""
