"""Networks as language models."""
