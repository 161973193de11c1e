"""A CTC model's posteriors, or audio for one, to word lattices."""
