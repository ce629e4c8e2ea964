"""Explain a wait, or what became of a slot."""
