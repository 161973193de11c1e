"""Kaldi's archives, decode folders and n-best tables."""
