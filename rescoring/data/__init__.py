"""What the stages pass to each other: utterances, columns of scores, and results."""
