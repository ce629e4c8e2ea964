"""The one error that timing raises, and helpers for wording it."""

from collections.abc import Iterable

_MAX_QUOTE = 60


class RuleError(ValueError):
    """A rule, duration, zone or time that cannot be used. `path` leads to the faulty part of the rule."""

    def __init__(self, message: str, hint: str = "", path: tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.path = path


class Typo(RuleError):
    """Its hint says what was probably meant, so no other advice is needed."""


class Under:
    """A context in which errors are about the part under `key`."""

    def __init__(self, key: str | int) -> None:
        self._key = key

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, RuleError):
            raise RuleError(error.message, error.hint, (self._key, *error.path)) from None


def quoted(value: object) -> str:
    """A user's value, fit for a one-line message."""
    if isinstance(value, int) and value.bit_length() > 128:  # repr refuses the very largest
        return "a huge number"
    text = repr(value)
    return text if len(text) <= _MAX_QUOTE else f"{text[:_MAX_QUOTE]}..."


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known lower-case word that `word` is most likely a misspelling of."""
    from difflib import SequenceMatcher, get_close_matches

    word = word[:_MAX_QUOTE].lower()

    def likeness(other: str) -> tuple[float, int]:  # of two that are as close, the one that starts alike
        return SequenceMatcher(None, other, word).ratio(), sum(other.startswith(word[:end]) for end in range(len(word)))

    return max(get_close_matches(word, list(known), n=5, cutoff=0.65), key=likeness, default=None)


def misspelled(word: str, known: Iterable[str]) -> str | None:
    """As `nearest`, but only for a typo: time words that merely look alike have different meanings."""
    from difflib import SequenceMatcher

    word = word[:_MAX_QUOTE].lower()

    def is_typo(other: str) -> bool:
        is_close = abs(len(other) - len(word)) <= 2 and SequenceMatcher(None, other, word).ratio() >= 0.8
        return sorted(other) == sorted(word) or (is_close and other[:1] == word[:1])

    return nearest(word, filter(is_typo, known))


def suggestion(word: str, known: Iterable[str], otherwise: str) -> str:
    close = nearest(word, known)
    return f"did you mean {close!r}?" if close else otherwise
