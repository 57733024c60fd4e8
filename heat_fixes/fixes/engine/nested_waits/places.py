# SPDX-License-Identifier: Apache-2.0
"""Let no more workers work at a time than the RPC pool has threads."""

from __future__ import annotations

import contextlib
import threading
from typing import Iterator

from oslo_config import cfg

_THREAD = threading.local()
_SEMAPHORES: dict[str, threading.Semaphore] = {}  # made late, since the pool's size is not known when plugins load


def take(has_a_nested_stack: bool) -> None:
    """Wait for a place, unless this thread has one."""
    if getattr(_THREAD, "held", None):
        return
    size = cfg.CONF.executor_thread_pool_size
    # Reading a nested stack's outputs takes a thread of the engine's other pool, of the same size, for each level.
    readers = max(1, size // (cfg.CONF.max_nested_stack_depth + 1))
    _THREAD.held = [_semaphore("readers", readers)] * has_a_nested_stack + [_semaphore("all", size)]
    for semaphore in _THREAD.held:
        semaphore.acquire()


def give_up() -> None:
    for semaphore in vars(_THREAD).pop("held", ()):
        semaphore.release()


@contextlib.contextmanager
def taken(has_a_nested_stack: bool) -> Iterator[None]:
    take(has_a_nested_stack)
    try:
        yield
    finally:
        give_up()


def _semaphore(name: str, size: int) -> threading.Semaphore:
    return _SEMAPHORES.setdefault(name, threading.Semaphore(size))
