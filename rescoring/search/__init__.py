"""Algorithms on graphs and word lists: lattice expansion, MBR decoding, near spellings."""
