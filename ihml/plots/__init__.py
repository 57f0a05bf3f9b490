"""One look for every figure. These functions draw numbers and compute none."""
