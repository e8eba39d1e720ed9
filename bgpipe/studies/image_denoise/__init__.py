"""A picture in noise: the paper's Figure 3."""
