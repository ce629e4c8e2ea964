"""What counts as a secret, and how it is taken out of text and data. No I/O."""
