"""What the store, and whatever runs beside it, may ask about a project's secrets."""

from collections.abc import Callable

from runner.secrets.redactor import Redactor


class Gate:
    """This one has no project, so it knows secrets only by their form, and seals nothing."""

    _redactor = Redactor()

    def redactor(self) -> Redactor:
        return self._redactor

    def unseal(self, text: str, file: Callable[[], str] | None = None, *, is_json: bool = True) -> str:
        """A placeholder stays if its secret is no longer there. `file` gives the workflow file to look in."""
        return text
