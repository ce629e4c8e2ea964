"""Explain a wait, or what happened at a scheduled time."""
