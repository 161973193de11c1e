"""Readers and writers, one module to a format. Only these convert a score's base or sign."""
