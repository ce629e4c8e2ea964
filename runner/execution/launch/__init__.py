"""Turn a task into the description of a process."""
