"""Report work as it happens, without ever making the scheduler wait."""
