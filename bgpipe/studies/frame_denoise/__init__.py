"""The slides' experiment on denoising: a small picture in uniform noise."""
