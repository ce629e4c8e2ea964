"""Attempts and `foreach`."""
