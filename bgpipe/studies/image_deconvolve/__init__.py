"""A blurred picture: the paper's Figure 6."""
