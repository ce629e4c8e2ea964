"""A fake warehouse for the examples."""

from datetime import datetime


def rows_between(start: str, end: str) -> dict[str, int]:
    minutes = (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds() // 60
    print(f"reading from {start} to {end}")
    return {"rows": int(minutes)}
