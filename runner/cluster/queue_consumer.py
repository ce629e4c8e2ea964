"""Procrastinate's worker, on a thread of its own. Each job offers an attempt, and counts as running until released."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import procrastinate
import psycopg
from procrastinate.jobs import Job
from procrastinate.manager import JobManager, NotificationCallback
from psycopg_pool import AsyncConnectionPool

from runner.store.backends.postgres_url import cause_of
from runner.store.cluster.attempts import FETCH_JOB, JOB_NAME

# Also the delay when a notification comes in the middle of a fetch, which makes Procrastinate overlook it.
POLL_INTERVAL = 0.25
FORGET_WORKERS_AFTER = 86400.0  # One that is forgotten while it lives cannot fetch any more.
MAX_CONNECTIONS = 2
LISTEN_AGAIN_AFTER = 5.0

# Their messages would repeat ours, with tracebacks and the database's address.
for _name in ("procrastinate", "psycopg", "asyncio"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Offer(NamedTuple):
    attempt: str
    release: Callable[[], None]  # safe from any thread


class _Jobs(JobManager):
    has_fetched = False

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        rows = await self.connector.execute_query_all_async(FETCH_JOB, queues=queues, worker=worker_id)
        self.has_fetched = True
        return Job.from_row(rows[0]) if rows else None

    async def listen_for_jobs(
        self, *, on_notification: NotificationCallback, queues: Iterable[str] | None = None
    ) -> None:
        """Polling finds every job too, so a worker without a connection to listen on is only slower."""
        while True:
            with suppress(procrastinate.exceptions.ConnectorException, psycopg.Error):
                await super().listen_for_jobs(on_notification=on_notification, queues=queues)
            await asyncio.sleep(LISTEN_AGAIN_AFTER)


class QueueConsumer:
    """An outage ends it, or silently ends its LISTEN, so it is used once and then replaced. Attempts outlive it."""

    def __init__(
        self, options: dict[str, Any], queues: Sequence[str], jobs: int, offer: Callable[[Offer], None]
    ) -> None:
        self._options, self._queues, self._jobs, self._offer = options, queues, jobs, offer
        self._app = procrastinate.App(connector=procrastinate.PsycopgConnector())
        self._app.job_manager = self._manager = _Jobs(self._app.connector)
        self._first_error: str | None = None
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._serve())
        self.thread = threading.Thread(target=self._run, name="consumer", daemon=True)
        self.thread.start()

    @property
    def has_fetched(self) -> bool:
        return self._manager.has_fetched

    @property
    def error(self) -> str | None:
        """Why it has not got as far as a fetch. One that fails later is replaced, and the next one says why."""
        return None if self.has_fetched else self._first_error

    def stop(self) -> None:
        self._call(self._task.cancel)

    def _call(self, function: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # It has ended.
            self._loop.call_soon_threadsafe(function)

    def _run(self) -> None:
        with suppress(asyncio.CancelledError), asyncio.Runner(loop_factory=lambda: self._loop):
            try:
                self._loop.run_until_complete(self._task)
            except (procrastinate.exceptions.ProcrastinateException, psycopg.Error) as error:
                self._note(error.__cause__ or error)

    def _note(self, error: BaseException) -> None:
        self._first_error = self._first_error or cause_of(error)

    async def _serve(self) -> None:
        app, note = self._app, self._note

        class Connection(psycopg.AsyncConnection[Any]):
            """The pool only logs why it cannot connect."""

            @classmethod
            async def connect(cls, *args: Any, **kwargs: Any) -> Self:
                try:
                    return await super().connect(*args, **kwargs)
                except psycopg.Error as error:
                    note(error)
                    raise

        app.task(name=JOB_NAME)(self._run_job)
        # Its own pool would spend three more round trips on each query: a check, BEGIN and COMMIT.
        pool = AsyncConnectionPool(
            connection_class=Connection,
            kwargs=self._options,
            min_size=1,
            max_size=MAX_CONNECTIONS,
            open=False,
            configure=_configure,
            timeout=5,
        )
        async with pool, app.open_async(pool):
            await app.run_worker_async(
                queues=self._queues or None,  # type: ignore[arg-type]
                concurrency=self._jobs,
                fetch_job_polling_interval=POLL_INTERVAL,
                abort_job_polling_interval=FORGET_WORKERS_AFTER,  # The order to stop is on the attempt's row.
                stalled_worker_timeout=FORGET_WORKERS_AFTER,
                shutdown_graceful_timeout=0,
                delete_jobs="always",
                install_signal_handlers=False,
            )

    async def _run_job(self, attempt: str) -> None:
        done = asyncio.Event()
        self._offer(Offer(attempt, lambda: self._call(done.set)))
        await done.wait()


async def _configure(connection: psycopg.AsyncConnection[Any]) -> None:
    await connection.set_autocommit(True)
    connection.prepare_threshold = None  # which not every pooler can follow
