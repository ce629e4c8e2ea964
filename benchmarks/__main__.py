import compileall
import importlib
import os
import pkgutil
import platform
import sys
from pathlib import Path

from benchmarks.measuring import BENCHMARKS

for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if module.name.startswith("bench_"):
        importlib.import_module(f"benchmarks.{module.name}")

# The peers were compiled when they were installed.
compileall.compile_dir(Path(__file__).parent.parent / "runner", quiet=1)
chosen = sys.argv[1:] or list(BENCHMARKS)
if unknown := set(chosen) - set(BENCHMARKS):
    sys.exit(f"no benchmark {', '.join(unknown)}; choose from {', '.join(BENCHMARKS)}")
print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for name in chosen:
    print(f"\n{name}: {BENCHMARKS[name].__doc__}", flush=True)
    BENCHMARKS[name]()
