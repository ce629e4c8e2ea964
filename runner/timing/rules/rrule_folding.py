"""Join the folded lines of an RFC 5545 text, also where YAML has made a space of the fold."""

import re

from runner.timing.errors import RuleError, quoted

_GAP = r"(?i)((?:\s|\\[rn])+)"  # a line break may be spelled out, as in single quotes
_PROPERTY = r"(?i)(?:DTSTART|DTEND|RRULE|EXRULE|RDATE|EXDATE)[:;]"
_RULE_PART = r"(?i)(?:FREQ|INTERVAL|COUNT|UNTIL|WKST|BY[A-Z]+)="


def unfolded(text: str) -> str:
    """The text with a gap left only between two lines. A line may be indented, so its first word decides too."""
    line, *pieces = re.split(_GAP, text.strip())
    done: list[str] = []
    for gap, word in zip(pieces[::2], pieces[1::2], strict=True):
        breaks = gap.lower().replace("\\r", "\r").replace("\\n", "\n")
        if _begins_line(line, breaks, word):
            done += line, gap
            line = word
            continue
        number = re.search(r"(?i)(?:INTERVAL|COUNT|BY[A-Z]+)=(?:[^;]*,)?[-+]?[0-9]+$", line)
        if number and word[:1].isdigit() and "\n" not in breaks:
            hint = "put a comma between two numbers, or remove the space inside one"
            raise RuleError(f"{quoted(f'{number[0]} {word}')} can be read in more than one way", hint)
        line += word
    return "".join([*done, line])


def _begins_line(line: str, gap: str, word: str) -> bool:
    if re.match(_PROPERTY, word):
        return True
    is_rule = line.upper().startswith("RRULE") or bool(re.match(_RULE_PART, line))
    if re.match(_RULE_PART, word):  # a rule may lack its RRULE:
        return not is_rule
    if line.endswith((";", ",", "=", ":")) or not (is_rule or ":" in line):
        return False
    return bool(re.match(r"(?i)[A-Z-]+:", word)) or (gap.endswith("\n") and word[:1].isalpha())
