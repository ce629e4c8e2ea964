"""One module for each family of checks, and their registry."""
