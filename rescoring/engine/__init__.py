"""Weights, and the loop that widens, scores and chooses."""
