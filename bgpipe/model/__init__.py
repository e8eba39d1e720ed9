"""Operators, priors, and the Problem and Result that methods exchange."""
