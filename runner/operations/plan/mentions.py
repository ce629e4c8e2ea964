"""Find where a reason names a run, as "run 7", and leave alone the same words in a user's own text."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

_MENTION = re.compile(r"\b(whose )?run (\d{1,18})\b")
# Reasons put names in quotes, and conditions their strings. An apostrophe within a word opens and closes nothing.
_QUOTED = re.compile(r"""(?<!\w)(['"]).*?\1(?!\w)""", re.DOTALL)


def mentions(text: str, own_texts: Collection[str]) -> list[re.Match[str]]:
    """Those outside quotes and outside `own_texts`. Group 2 is the run's id."""
    if not (found := list(_MENTION.finditer(text))):
        return []
    spans = [quoted.span() for quoted in _QUOTED.finditer(text)]
    for own in own_texts:
        # A name that is just "run 7" is followed by a quote, a slash or a colon, as a mention is not.
        after = "(?=['/:])" if _MENTION.fullmatch(own) else ""
        spans += [each.span() for each in re.finditer(re.escape(own) + after, text)]
    return [match for match in found if not any(start <= match.start(2) < end for start, end in spans)]


def lookalikes(value: object) -> set[str]:
    """The strings anywhere in `value` that could be taken for a mention."""
    return {text for text in _strings(value) if "run " in text and _MENTION.search(text)}


def mentioned_ids(texts: Iterable[str], job_names: Collection[str], own_texts: Collection[str]) -> set[int]:
    """Without any that a reader who knows only the jobs' names would also find in a user's text."""
    ids: set[int] = set()
    doubtful: set[int] = set()
    for text in texts:
        real = {match.span() for match in mentions(text, own_texts)}
        for match in mentions(text, job_names):
            (ids if match.span() in real else doubtful).add(int(match[2]))
    return ids - doubtful


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _strings(list(value.items()))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _strings(each)
