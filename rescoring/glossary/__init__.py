"""The glossary: names and jargon, favoured in lists and written in place of near misses."""
