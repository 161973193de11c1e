"""Chooses weights on a dev set."""
