"""The loop that widens, scores and chooses. It knows features and plugins only by protocol."""
