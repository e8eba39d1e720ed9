"""The look of every figure, and the plots of single measurements."""
