"""Idempotency keys. One is kept in its run's row, and so for as long as the run is."""

from runner.store.reader import Reader


def find(store: Reader, key: str) -> tuple[int, str] | None:
    """The run that has the key, and the digest of its request."""
    rows = store.database.rows("SELECT id, request_digest FROM runs WHERE request_key = ?", [key])
    return rows[0] if rows else None


def keep(store: Reader, run: int, key: str, digest: str) -> None:
    """Call inside the transaction that makes the run."""
    store.database.rows("UPDATE runs SET request_key = ?, request_digest = ? WHERE id = ?", [key, digest, run])
