# SPDX-License-Identifier: Apache-2.0
"""Leave a project no room for one more object of a kind."""

import contextlib

# For each kind: the service, its path and its key for a project's quotas, and its name for this one.
QUOTAS = {
    "server": ("nova", "/v2.1/os-quota-sets/", "quota_set", "instances"),
    "port": ("neutron", "/v2.0/quotas/", "quota", "port"),
    "rule": ("neutron", "/v2.0/quotas/", "quota", "security_group_rule"),
}


@contextlib.contextmanager
def full(project, kind, objects):
    """`objects` is what the project has now. Without a kind, this does nothing."""
    if kind is None:
        yield
        return
    _limit(project, kind, sum(each.kind == kind for each in objects.values()))
    try:
        yield
    finally:
        _limit(project, kind, -1)


def _limit(project, kind, number):
    service, path, key, name = QUOTAS[kind]
    project.cloud.call("PUT", service, path + project.id, json={key: {name: number, "force": True}})
