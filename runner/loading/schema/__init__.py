"""From a tree to valid data."""
