"""Start, stop and adopt attempts. May import the model."""
