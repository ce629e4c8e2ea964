"""What may be deleted, and deleting it."""
