"""Turn a crontab into the text of a workflow that behaves the same. May import timing, and does no I/O."""
