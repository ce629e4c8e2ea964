"""The forms in which a program may print a secret.

Its imports are inside its functions, since they would slow the start of every supervisor.
"""

MIN_LENGTH = 4  # A shorter part of a secret, such as a line with one brace, gives nothing away and occurs everywhere.
_MIN_DIGITS = 6  # A shorter number beside a token is a port, a count or a lifetime.


def forms_of(value: str) -> frozenset[bytes]:
    import json
    from urllib.parse import quote, quote_plus

    lines = [line for line in map(str.strip, value.splitlines()) if len(line) >= MIN_LENGTH]
    forms: set[bytes] = set()
    for text in {value.strip(), *lines} - {""}:
        raw = _encoded(text)
        escaped = {json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
        escaped |= {each.replace("/", "\\/") for each in escaped}
        twice = {json.dumps(each, ensure_ascii=False)[1:-1] for each in escaped}  # JSON in a function's text result
        traced = text.replace("'", "'\\''")  # by `set -x`
        forms.update(map(_encoded, {text, traced, repr(text)[1:-1], quote(raw), quote(raw, ""), quote_plus(raw)}))
        forms.update(map(_encoded, escaped | twice))
    return frozenset(forms)


def fields_of(output: object) -> list[tuple[str, str]]:
    """The texts within a secret output, each with its key. The output may be JSON data, or text that spells some."""
    import json
    from contextlib import suppress

    texts, parts = [], [("", output)]
    for key, part in parts:
        if isinstance(part, dict | list):
            parts += part.items() if isinstance(part, dict) else ((key, item) for item in part)
        elif isinstance(part, str) and (part is output or len(part) >= MIN_LENGTH):
            texts.append((key, part))
            if part.lstrip().startswith(("{", "[", '"')):
                with suppress(ValueError, RecursionError):
                    parts.append((key, json.loads(part)))
        elif isinstance(part, int) and len(str(part)) >= _MIN_DIGITS:
            texts.append((key, str(part)))
    return texts


def _encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # half of a character, which JSON allows
        return text.encode(errors="backslashreplace")
