"""The detached process that is the parent of all of an owner's tasks.

It runs under `python -I -S` as a top-level package, so it imports only the standard library and, relatively, its own
modules. It imports all of its own as it starts, which makes an upgrade under it harmless, and few, to start fast.
"""
