"""Small pieces of the English in which reasons are given."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(names: Sequence[str], most: int = 3) -> str:
    shown = [f"'{name}'" for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def nearest(name: str, known: Sequence[str], kind: str) -> str:
    """A hint for a name that is not among the known ones."""
    from difflib import get_close_matches

    if close := get_close_matches(name, known[:5000], n=1):
        return f"did you mean '{close[0]}'?"
    return f"known {kind}s: {listed(known, 8)}" if known else f"there are no {kind}s"


def ended_so(state: str) -> str:
    """To follow "which"."""
    present = state in ("pending", "waiting", "queued", "running")
    return {"success": "succeeded", "failed": "failed"}.get(state) or f"{'is' if present else 'was'} {state}"


def quote(text: object) -> str:
    """A user's text for a message: escaped, and cut short if it is long."""
    whole = str(text)
    return repr(whole if len(whole) <= 80 else whole[:77] + "...")
