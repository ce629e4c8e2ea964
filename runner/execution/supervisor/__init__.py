"""The detached process that is the parent of all of an owner's tasks.

It runs under `python -I -S` as a top-level package, so it imports only the standard library and, relatively, its own
modules. It imports all of its own as it starts, so that an upgrade on disk cannot break it. To start fast it
imports few others: `_signal` and `_socket` stand for `signal` and `socket`, whose enums are slow to import.
"""
