"""What is read from finished studies: rankings, figures, claims and comparisons."""
