"""A Gaussian process over variables, context and time, for environments with few results."""
