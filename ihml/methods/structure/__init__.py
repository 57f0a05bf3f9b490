"""What do the model's own coefficients and trees say?"""
