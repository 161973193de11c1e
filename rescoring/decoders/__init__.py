"""Audio in, utterances out."""
