"""The checks that need no I/O, one module for each family."""
