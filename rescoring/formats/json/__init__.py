"""JSON and JSON Lines, in each service's dialect."""
