"""Frozen definitions, mutable run records and the words for their states. May import timing."""
