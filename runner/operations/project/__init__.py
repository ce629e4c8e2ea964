"""A project and its state folder."""
