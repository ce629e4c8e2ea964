"""Time zone rules from the system or from the tzdata package, whichever has the newer release.

`zoneinfo` always prefers the system's. Its search path and its cache belong to the program that imports flowrun, so
both are left alone.
"""

import re
import zoneinfo
from contextlib import suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from pkgutil import get_data

import tzdata  # type: ignore[import-untyped]

_SYSTEM_FOLDER = "/usr/share/zoneinfo"  # conda's Python searches only its own copy


class Zone(zoneinfo.ZoneInfo):
    def __reduce__(self) -> tuple[object, ...]:
        # A ZoneInfo that was read from a file cannot be pickled or copied, and nor could the times that carry it.
        return load_zone, (self.key,)


@cache
def load_zone(name: str) -> Zone:
    if folder := _newer_system_folder():
        # Some systems leave out the files of old names.
        for filename in (name, _system_names().get(name, name)):
            with suppress(OSError, ValueError), (folder / filename).open("rb") as file:
                return Zone.from_file(file, key=name)
    return Zone.from_file(BytesIO(get_data("tzdata", f"zoneinfo/{name}") or b""), key=name)


def zone_names() -> list[str]:
    """`zoneinfo.available_timezones` would open every zone file on the machine."""
    names = (get_data("tzdata", "zones") or b"").decode().split()
    if folder := _newer_system_folder():
        names += [name for name in sorted(_system_names().keys() - names) if (folder / name).is_file()]
    return names


@cache
def _newer_system_folder() -> Path | None:
    newest, found = _release(tzdata.IANA_VERSION), None
    for folder in map(Path, (*zoneinfo.TZPATH, _SYSTEM_FOLDER)):
        for filename in ("tzdata.zi", "+VERSION"):
            with suppress(OSError), (folder / filename).open(encoding="ascii", errors="replace") as file:
                if (release := _release(file.readline())) > newest:
                    newest, found = release, folder
    return found


@cache
def _system_names() -> dict[str, str]:
    """Each name in the newer system's list, with the zone that it stands for."""
    names: dict[str, str] = {}
    if folder := _newer_system_folder():
        with suppress(OSError):
            text = (folder / "tzdata.zi").read_text("ascii", "replace")
            names.update((name, name) for name in re.findall(r"^Z (\S+)", text, re.MULTILINE))
            names.update((name, zone) for zone, name in re.findall(r"^L (\S+) (\S+)", text, re.MULTILINE))
    return names


def _release(text: str) -> str:
    """Such as 2026c; empty if the text names none. Releases sort as text, since 2026z is followed by 2026za."""
    found = re.search(r"\b\d{4}[a-z]+", text)
    return found[0] if found else ""
