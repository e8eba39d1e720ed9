"""What is read from finished studies: claims, leaderboards and comparisons."""
