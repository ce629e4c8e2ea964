"""Keep flowrun's code in memory, so that an upgrade on disk cannot mix two versions in a long-lived command.

The source is only read. A module, and any library that it needs, is still imported only when it is used.
"""

import sys
import threading
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType

DELAY = 1.0  # so that what is due at the start goes first


class _Preloaded(SourceFileLoader):
    def __init__(self, name: str, file: Path) -> None:
        super().__init__(name, str(file))
        self._source = file.read_bytes()

    def get_code(self, fullname: str) -> CodeType | None:
        with suppress(OSError):
            if self.get_data(self.path) == self._source:  # Its cached bytecode is still right, and faster.
                return super().get_code(fullname)
        return self.source_to_code(self._source, self.path)


class _Finder(dict[str, _Preloaded]):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return spec_from_file_location(name, self[name].path, loader=self[name]) if name in self else None


def preload_soon() -> None:
    timer = threading.Timer(DELAY, preload)
    timer.daemon = True
    timer.start()


def preload() -> None:
    package, finder = Path(__file__).parents[2], _Finder()
    for file in package.rglob("*.py"):
        name = ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
        if name not in sys.modules:
            finder[name] = _Preloaded(name, file)
    sys.meta_path.insert(0, finder)
