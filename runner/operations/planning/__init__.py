"""The dry run, and what an edit would change in it."""
