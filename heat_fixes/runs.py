# SPDX-License-Identifier: Apache-2.0
"""Tell a real run from the validations, previews and dry runs that go through the same methods of Heat."""

from __future__ import annotations

import contextlib
import uuid
from typing import TYPE_CHECKING, Iterator

if TYPE_CHECKING:
    from heat.common.context import RequestContext
    from heat.engine.stack import Stack

REQUIRES = ["heat.engine.stack:Stack.in_convergence_check", "heat.engine.stack:Stack.thread_group_mgr"]
# In a dry run, a value that only the update will produce. It is shaped like an ID, and survives string functions.
UNKNOWN = str(uuid.uuid4())
_MARK = "heat_fixes_rehearsing"


def is_real(stack: Stack) -> bool:
    """Return whether this copy of a stack is the one that carries out an operation. Only that one may write or log."""
    if stack.id is None or is_dry_run(stack.context):
        return False
    if stack.in_convergence_check:
        return True  # a worker's copy, which goes on even if another resource has failed the stack meanwhile
    if stack.convergence and stack.thread_group_mgr is None:
        return False
    return stack.status == stack.IN_PROGRESS


def is_dry_run(context: RequestContext) -> bool:
    return vars(context).get(_MARK, False)


@contextlib.contextmanager
def rehearsing(context: RequestContext) -> Iterator[None]:
    """Mark a request as a dry run. A legacy stack that another request is updating would pass for a real one."""
    outer = is_dry_run(context)
    setattr(context, _MARK, True)
    try:
        yield
    finally:
        setattr(context, _MARK, outer)
