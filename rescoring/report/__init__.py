"""The HTML page that says what rescoring changed."""
