"""Why a task cannot be given a process."""


class LaunchRefused(Exception):
    """Its text is the task's reason. It names the cause and holds no secret."""
