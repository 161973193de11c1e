class LmspnError(Exception):
    """Bad input or settings. The message names the place and the remedy."""
