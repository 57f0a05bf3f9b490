"""The sentences of each result's ``summary``."""
