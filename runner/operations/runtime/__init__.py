"""A process that owns runs."""
