"""Sets of times, and the search through them."""
