"""auto's model of sparse coefficients."""
