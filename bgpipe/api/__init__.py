"""The public functions, their checks, and the problems that they pose."""
