"""Utterances in, wider utterances out: corrections, a glossary, several recognisers."""
