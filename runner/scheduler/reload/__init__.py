"""Follow edits to the project's files."""
