"""The model as the user brought it: how to call it, and what table it expects."""
