"""Start, find and recover a supervisor."""
