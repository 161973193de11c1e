"""The public Python interface, and the only wiring of the glossary, the corrections and ROVER."""
