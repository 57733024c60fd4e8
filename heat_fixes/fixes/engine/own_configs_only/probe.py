# SPDX-License-Identifier: Apache-2.0
"""Offer another project's software config to a new deployment, and to an existing one."""

from __future__ import annotations

import functools
from typing import Callable

from heat_fixes.probes import CloudRefused, Probe, ProbeSkipped, Sandbox, expect, templates as t


def deploy(sandbox: Sandbox) -> str:
    template = t.hot(config=t.resource("OS::Heat::SoftwareConfig", config="true"))
    own = sandbox.create(template).ids()["config"]
    # The stranger is the one who asks, since an admin may use any config.
    stranger = sandbox.stranger
    if "admin" in stranger.access.role_names:
        raise ProbeSkipped("the user of --second-project is an admin, who may use any config")
    strangers = stranger.create(template).ids()["config"]
    made: list[str] = []

    def create(config_id: str) -> None:
        body = {"server_id": sandbox.unique("none"), "config_id": config_id, "action": "CREATE", "status": "COMPLETE"}
        deployment = stranger.heat("POST", "/software_deployments", body)["software_deployment"]
        made.append("/software_deployments/" + deployment["id"])

    try:
        create(strangers)
        expect(_is_not_found(lambda: create(own)), "a new deployment took another project's config")
        update = functools.partial(stranger.heat, "PUT", made[0], {"config_id": own})
        expect(_is_not_found(update), "a deployment was changed to another project's config")
    finally:
        for path in made:
            stranger.heat("DELETE", path)
    return "another project's config was not found"


def _is_not_found(request: Callable[[], object]) -> bool:
    try:
        request()
    except CloudRefused as refusal:
        if refusal.status != 404:
            raise
        return True
    return False


PROBES = [Probe("deploy another project's config", deploy, needs_stranger=True)]
