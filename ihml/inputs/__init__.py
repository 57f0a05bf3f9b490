"""Model files and data files in, a model and a typed table out."""
