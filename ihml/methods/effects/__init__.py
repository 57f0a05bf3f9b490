"""How does the prediction respond to a feature?"""
