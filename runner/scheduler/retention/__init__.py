"""Prune history."""
