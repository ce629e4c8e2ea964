"""Errors in parsing a condition, and in computing a value."""


class ConditionError(ValueError):
    """A condition or template that cannot be used. `offset` counts characters of its text, from 0."""

    def __init__(self, message: str, hint: str = "", offset: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.offset = offset


class EvaluationError(ValueError):
    """An expression that has no value. The message names kinds of values but no value, which might be a secret."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class OperationError(Exception):
    """Why an operation failed. The expression that asked for it adds its own text."""
