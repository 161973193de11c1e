"""ROVER: several recognisers' transcripts, aligned into a confusion network and voted on."""
