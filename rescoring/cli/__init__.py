"""The commands that rescore, tune and count errors."""
