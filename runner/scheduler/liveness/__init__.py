"""Which processes are alive, and which one leads."""
