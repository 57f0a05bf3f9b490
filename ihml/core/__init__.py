"""What every other folder builds on: rows, features, errors, metrics and the wording of numbers."""
