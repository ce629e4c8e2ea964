"""Turn answers into lines of text. Nothing here writes or reads a clock."""
