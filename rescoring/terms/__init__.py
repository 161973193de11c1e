"""The scores that a ranking can weigh: one module for each kind."""
