"""How well a model does, and how far its explanations can be trusted."""
