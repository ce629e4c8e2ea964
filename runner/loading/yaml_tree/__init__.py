"""From bytes to a tree with positions."""
