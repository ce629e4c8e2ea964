"""Exit statuses. A command returns one, or None for FINE."""

FINE = 0
FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130
