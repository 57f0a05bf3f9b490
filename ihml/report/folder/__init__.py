"""The report's folder: what goes in, how it is replaced, and how it is verified."""
