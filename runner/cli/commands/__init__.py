"""One module a command, or a small family. Each is imported only when it is used."""
