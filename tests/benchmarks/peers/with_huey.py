"""huey on SQLite, doing the work of queue.cpp: calls of 1 KB, with every commit synced."""

import logging
import secrets
import tempfile
import time
from collections.abc import Callable

import huey

CALLS = 3000


def report(name: str, step: Callable[[int], object]) -> None:
    began = time.monotonic()
    for n in range(CALLS):
        step(n)
    print(f"huey {name}: {CALLS / (time.monotonic() - began):.0f}/s")


def measure(ending: str, file: str) -> None:
    queue = huey.SqliteHuey(filename=file, fsync=True)

    @queue.task()
    def tool(n: int, body: str) -> None:
        if ending == "parked":
            raise ValueError(f"The amount of call-{n} is not positive")

    body = secrets.token_hex(460)
    report("enqueue, one at a time", lambda n: tool(n, body))
    report(f"drain, {ending}", lambda _: queue.execute(queue.dequeue()))
    assert queue.pending_count() == 0


if __name__ == "__main__":
    logging.getLogger("huey").disabled = True
    with tempfile.TemporaryDirectory() as folder:
        for ending in ("succeeding", "parked"):
            measure(ending, f"{folder}/{ending}.db")
