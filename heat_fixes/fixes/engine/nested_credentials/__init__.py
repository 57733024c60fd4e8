# SPDX-License-Identifier: Apache-2.0
"""A nested stack can still be signalled after a colleague has updated its top stack.

Symptom: "Attempt to use stored_context with no user_creds", for a signal or a scaling alarm.
Cause: the update replaces the credentials that the whole tree shares, and only the top stack gets the new ones.
"""

from typing import Callable
from unittest import mock

from heat.common import context as contexts, exception
from heat.objects import user_creds

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.heatlib.classes import RequestContext, Stack, StackRow

LOG = FixLog("nested_credentials")


def _stored_context(original: Callable[..., RequestContext], stack: Stack) -> RequestContext:
    if stack.owner_id and not stack.user_creds_id:
        with LOG.guard(stack):
            top = StackRow.get_by_id(stack.context, stack.root_stack_id())
            stack.user_creds_id = top and top.user_creds_id
    return original(stack)


def _ignores_the_top_stack() -> bool:
    nested = mock.Mock(user_creds_id=None)
    with mock.patch.object(StackRow, "get_by_id"), mock.patch.object(user_creds.UserCreds, "get_by_id"):
        with mock.patch.object(contexts.StoredContext, "from_dict"):
            return stand_ins.raises(exception.Error, Stack.stored_context, nested)


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("story 2011342", "bb309bde1", first_release="24.1.1"),
    wrappers={"heat.engine.stack:Stack.stored_context": _stored_context},
    requires=["heat.engine.stack:Stack.root_stack_id", "heat.engine.stack:Stack.user_creds_id"],
    needed=_ignores_the_top_stack,
)
