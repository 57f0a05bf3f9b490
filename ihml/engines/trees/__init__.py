"""Exact answers for tree ensembles: one representation for every library, and compiled kernels."""
