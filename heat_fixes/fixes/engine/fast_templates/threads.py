# SPDX-License-Identifier: Apache-2.0
"""Forget finished threads. Heat 27 starts one for each event, and fails the stack at the thousandth."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any, Callable

if TYPE_CHECKING:
    from heat.engine.service import ThreadGroupManager

REQUIRES = ["heat.engine.service:ThreadGroupManager.groups"]


def start(original: Callable[..., Any], manager: ThreadGroupManager, stack_id: str, *args: Any, **kwargs: Any) -> Any:
    group = manager.groups.get(stack_id)
    lock = getattr(group, "_lock", None)  # only a group of real threads has one
    if lock and any(map(_has_finished, list(group.threads))):
        with lock:
            group.threads = [each for each in group.threads if not _has_finished(each)]
    return original(manager, stack_id, *args, **kwargs)


def _has_finished(thread: object) -> bool:
    return isinstance(thread, threading.Thread) and thread.ident is not None and not thread.is_alive()


WRAPPERS = {"heat.engine.service:ThreadGroupManager.start": start}
