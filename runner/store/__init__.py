"""All SQL, and the numbered migrations. May import the model."""
