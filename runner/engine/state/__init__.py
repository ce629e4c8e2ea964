"""What the engine's parts share."""
