"""Corrections: a recogniser's habitual errors, learnt from a dev set and mended in new speech."""
