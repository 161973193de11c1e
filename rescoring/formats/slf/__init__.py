"""HTK's Standard Lattice Format, as HTK, SRILM, pocketsphinx and Sphinx write it."""
