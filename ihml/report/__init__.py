"""From settings to a finished folder: the book around the methods."""
