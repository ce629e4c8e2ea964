"""The checks that need I/O, each with its probe. `conditions/registry.py` names them by import path.

A module is imported when a condition that uses it is parsed, so what only its probe needs is imported there.
"""
