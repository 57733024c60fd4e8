# SPDX-License-Identifier: Apache-2.0
"""A resource that waits for its nested stack keeps no other resource from being worked on.

Symptom: with many nested stacks in progress, all stacks of an engine hang until they time out.
Cause: a worker keeps its thread of the RPC pool while it polls a nested stack, whose resources need that pool too.

Fix: such a worker moves to one of the `waiters`, which are threads outside the pool. While it sleeps or polls, it gives
up its `place`, of which there are as many as the pool has threads.
"""

from __future__ import annotations

import functools
import threading
from typing import Any, Callable

from oslo_config import cfg

from heat_fixes import Effect, Fix, Origin
from heat_fixes.fixes.engine.nested_waits import places, waiters
from heat_fixes.heatlib import stock
from heat_fixes.heatlib.classes import RequestContext, Resource, StackResource

_WORKER = threading.local()  # of the message that this thread is working on
_WAITERS = waiters.Waiters()


def _remember_the_message(
    original: Callable[..., Any], service: Any, context: RequestContext, *args: Any, **kwargs: Any
) -> Any:
    """Only once Heat has loaded the resource is it known whether that has a nested stack."""
    _WORKER.repeat = lambda fresh_context: original(service, fresh_context, *args, **kwargs)
    try:
        return original(service, context, *args, **kwargs)
    finally:
        _WORKER.repeat = None


def _work_or_move(
    original: Callable[..., None],
    checker: Any,
    context: RequestContext,
    resource_id: int,
    traversal: str,
    resource_data: Any,
    is_update: bool,
    adopt_data: Any,
    resource: Resource,
    *args: Any,
    **kwargs: Any,
) -> None:
    queue, repeat = queue_of(resource), getattr(_WORKER, "repeat", None)
    if queue and repeat:
        # The message may have to wait, so it keeps nothing of what was loaded, and loads the resource again.
        job = functools.partial(repeat, type(context).from_dict(context.to_dict()))
        _WAITERS.submit(queue, job, limit=cfg.CONF.executor_thread_pool_size)
        return
    with places.taken(has_a_nested_stack=bool(queue)):
        original(
            checker, context, resource_id, traversal, resource_data, is_update, adopt_data, resource, *args, **kwargs
        )


def queue_of(resource: Resource) -> tuple[Any, ...] | None:
    """Return None for a resource that waits for no stack. No other waits for one of its own queue."""
    is_remote = stock.type_of(type(resource)) == "OS::Heat::Stack"
    if is_remote or isinstance(resource, StackResource):
        # A deletion or a rollback must not queue behind the workers that wait at a hook, since it does not stop those.
        return resource.stack.tenant_id, resource.stack.nested_depth, is_remote, resource.stack.action
    return None


def _sleep_without_a_place(original: Callable[..., None], runner: Any, wait_time: float | None) -> None:
    if waiters.is_one():
        places.give_up()
    original(runner, wait_time)


def _go_on_with_a_place(original: Callable[..., bool], resource: StackResource, *args: Any, **kwargs: Any) -> bool:
    is_complete = original(resource, *args, **kwargs)
    if is_complete and waiters.is_one():
        places.take(has_a_nested_stack=True)
    return is_complete


def _stop_with_the_waiters(original: Callable[..., None], service: Any) -> None:
    """An engine that stops waits for the workers of its pool, so it waits for these too."""
    original(service)
    _WAITERS.join()


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    engine_wide=True,
    origin=Origin("Workers that wait for nested stacks take all threads of an engine"),
    wrappers={
        "heat.engine.worker:WorkerService.check_resource": _remember_the_message,
        "heat.engine.worker:WorkerService.stop": _stop_with_the_waiters,
        "heat.engine.check_resource:CheckResource.check": _work_or_move,
        "heat.engine.scheduler:TaskRunner._sleep": _sleep_without_a_place,
        "heat.engine.resources.stack_resource:StackResource._check_status_complete": _go_on_with_a_place,
    },
    requires=["heat.common.context:RequestContext.from_dict", "heat.engine.stack:Stack.nested_depth"],
    convergence_only=True,
    runs_before=["overlapping_updates"],  # a worker claims its resource only in the thread that works on it
)
