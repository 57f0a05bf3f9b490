"""Execute the chapters."""
