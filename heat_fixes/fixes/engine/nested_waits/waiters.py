# SPDX-License-Identifier: Apache-2.0
"""Run jobs on threads outside the RPC pool, with a limit for each queue. A thread ends when its queue is empty."""

from __future__ import annotations

import collections
import contextlib
import threading
from typing import Any, Callable, Hashable

THREAD_NAME = "heat-fixes-waiter"
Job = Callable[[], Any]


def is_one() -> bool:
    return threading.current_thread().name == THREAD_NAME


class Waiters:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._threads: collections.Counter[Hashable] = collections.Counter()
        self._jobs: dict[Hashable, collections.deque[Job]] = collections.defaultdict(collections.deque)

    def submit(self, queue: Hashable, job: Job, limit: int) -> None:
        with self._changed:
            if self._threads[queue] < limit:
                threading.Thread(target=self._work, args=[queue], name=THREAD_NAME, daemon=True).start()
                self._threads[queue] += 1
            self._jobs[queue].append(job)

    def join(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._threads)

    def _work(self, queue: Hashable) -> None:
        while job := self._next(queue):
            with contextlib.suppress(BaseException):  # Heat has logged it, and the queue must not lose its thread
                job()

    def _next(self, queue: Hashable) -> Job | None:
        with self._changed:
            if self._jobs[queue]:
                return self._jobs[queue].popleft()
            self._threads[queue] -= 1
            if not self._threads[queue]:
                del self._threads[queue], self._jobs[queue]
                self._changed.notify_all()
            return None
