"""Fill in the `${{ }}` of a definition's values."""

from typing import Any

from runner.statements import Facts, as_json, parse_template


def render(value: Any, facts: Facts) -> Any:
    """Plain JSON data. What a template gives is never read as a template again. Raises EvaluationError."""
    if isinstance(value, str):
        return as_json(parse_template(value).render(facts)) if "${{" in value else value
    if isinstance(value, list | tuple):
        return [render(item, facts) for item in value]
    if isinstance(value, dict):
        return {key: render(item, facts) for key, item in value.items()}
    return value
