"""Send what is in the outbox, off the loop."""
