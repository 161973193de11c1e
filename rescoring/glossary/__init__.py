"""The glossary: a user's names and jargon, favoured in lists and written in place of near misses."""
