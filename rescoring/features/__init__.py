"""The scores that a weight vector can weigh. The manual calls them terms."""
