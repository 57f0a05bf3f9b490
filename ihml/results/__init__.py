"""What the methods return: a class for each, whose parts hold the numbers of one model and output."""
