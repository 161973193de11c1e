"""Kneser-Ney estimation, ARPA files and KenLM."""
