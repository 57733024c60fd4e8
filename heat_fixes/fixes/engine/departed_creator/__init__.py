# SPDX-License-Identifier: Apache-2.0
"""A colleague can update a stack whose creator was deleted or disabled.

Symptom: each update is refused with Keystone's "Could not find trust", or "Trustor is disabled".
Cause: Heat would take a new trust from the colleague, but logs in with the old one first, and again to delete it.
"""

from __future__ import annotations

from typing import Any, Callable
from unittest import mock

from heat.common import context as contexts, exception
from heat.objects import user_creds
from keystoneauth1 import exceptions as keystone

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.heatlib.classes import RequestContext, Stack, StackRow

LOG = FixLog("departed_creator")
# A 5xx is not among them: it says nothing about the trust.
KEYSTONES_REFUSALS = (keystone.Unauthorized, keystone.Forbidden, keystone.NotFound)
REFUSALS = (*KEYSTONES_REFUSALS, exception.AuthorizationFailure)


def _check_refresh_cred(original: Callable[..., bool], cls: type, context: RequestContext, stack: StackRow) -> bool:
    try:
        return original(cls, context, stack)
    except REFUSALS:
        LOG.changed(stack, "takes a new trust from the caller, since Keystone refuses the stored one")
        return True


def _delete_user_cred(
    original: Callable[..., Any], stack: Stack, stack_status: Any = None, reason: Any = None, *args: Any, **kwargs: Any
) -> Any:
    try:
        return original(stack, stack_status, reason, *args, **kwargs)
    except REFUSALS:
        # Nobody but its trustor may delete a trust. Without raise_keystone_exception, Heat only forgets it.
        return original(stack, stack_status, reason)


def _fails_on_a_dead_trust() -> bool:
    return any(_check_raises(refusal) for refusal in KEYSTONES_REFUSALS)


def _check_raises(refusal: type[Exception]) -> bool:
    stored = mock.Mock()
    stored.auth_plugin.get_access.side_effect = refusal

    def log_in(*_: Any, **__: Any) -> None:
        contexts.StoredContext._load_keystone_data(stored)

    row = mock.Mock(spec=["id", "name", "user_creds_id"])
    with mock.patch.object(contexts.StoredContext, "from_dict", log_in):
        with mock.patch.object(user_creds.UserCreds, "get_by_id"):
            return stand_ins.raises(Exception, Stack._check_refresh_cred, mock.Mock(), row)


FIX = Fix(
    __doc__,
    effect=Effect.ACCEPTS,
    origin=Origin("story 2010675", "3b77bf79a and 18c765da6, for a deleted user", first_release="27.0.0"),
    wrappers={
        "heat.engine.stack:Stack._check_refresh_cred": _check_refresh_cred,
        "heat.engine.stack:Stack._delete_user_cred": _delete_user_cred,
    },
    requires=["heat.common.context:StoredContext._load_keystone_data"],
    needed=_fails_on_a_dead_trust,
)
