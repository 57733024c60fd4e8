# SPDX-License-Identifier: Apache-2.0
"""Let a temporary user create two stacks. Update one while that user is disabled, and one once the user is deleted."""

import secrets

from heat_fixes.probes import Probe, ProbeFailed, Sandbox, Stack, templates as t
from heat_fixes.probes.sandbox import CloudRefused, call

TEMPLATE = t.hot(nothing=t.resource("OS::Heat::None"))


def update(sandbox: Sandbox) -> str:
    keystone, access = sandbox.connection.identity, sandbox.access
    name, password = sandbox.unique("creator"), secrets.token_urlsafe(24) + "aA1-"
    fields = {"name": name, "password": password, "domain_id": access.project_domain_id}
    user_id = call(keystone, "POST", "/users", {"user": fields})["user"]["id"]
    try:
        (role,) = call(keystone, "GET", "/roles", name="member")["roles"]
        call(keystone, "PUT", f"/projects/{access.project_id}/users/{user_id}/roles/{role['id']}")
        creator = Sandbox(sandbox.connect_as(user_id, password))
        try:
            first, second = creator.create(TEMPLATE), creator.create(TEMPLATE)
        finally:
            sandbox.adopt_stacks(creator)
        call(keystone, "PATCH", f"/users/{user_id}", {"user": {"enabled": False}})
        _update(first, "disabled")
    finally:
        call(keystone, "DELETE", f"/users/{user_id}")
    _update(second, "deleted")
    return "a disabled and a deleted user's stacks were updated"


def _update(stack: Stack, state: str) -> None:
    try:
        stack.update()
    except CloudRefused as refusal:  # a 403 would pass for a lack of rights
        raise ProbeFailed(f"with its creator {state}: {refusal}") from None


PROBES = [Probe("update after the creator has left", update, needs_admin=True, needs_neutron=False)]
