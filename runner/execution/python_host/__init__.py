"""The fork server for Python calls and HTTP requests."""
