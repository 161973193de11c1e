"""References and error counts."""
