"""What changes something. Each module is named after its command."""
