"""Lists changes and suggestions for a person, and makes those that they accept."""
