# SPDX-License-Identifier: Apache-2.0
"""Before `verify` runs a probe, rule out what would make all of them fail."""

from __future__ import annotations

import contextlib
from typing import Any, Mapping

import openstack
import yaml

from heat_fixes.cli.errors import CommandError
from heat_fixes.probes import Probe, runner, templates as t
from heat_fixes.probes.sandbox import CloudRefused, Sandbox, call

REQUEST_SECONDS = 120


def connect(cloud: str | None, timeout: float | None) -> Any:
    try:
        connection = openstack.connect(cloud=cloud, api_timeout=min(REQUEST_SECONDS, timeout or REQUEST_SECONDS))
        connection.authorize()
    except (*runner.CLOUD_ERRORS, OSError, ValueError, yaml.YAMLError) as error:
        raise CommandError(f"cannot log in: {error} Check the OS_* variables, or --os-cloud.") from None
    try:
        call(connection.orchestration, "GET", "/stacks", limit=1)
    except (*runner.CLOUD_ERRORS, CloudRefused, AttributeError) as error:  # the last from an old SDK's discovery
        raise CommandError(f"cannot use Heat: {error} Check the catalog, and that it runs.") from None
    return connection


def check_neutron(connection: Any) -> None:
    """If the catalog has no Neutron, the probes that need it are skipped."""
    try:
        if Sandbox(connection).has_service("network"):
            call(connection.network, "GET", "/extensions")
    except (*runner.CLOUD_ERRORS, CloudRefused, AttributeError) as error:
        raise CommandError(f"cannot use Neutron: {error} Check the catalog, and that it runs.") from None


def check_server(connection: Any, server: Mapping[str, str]) -> None:
    """Whatever else goes wrong here, the probes report for themselves."""
    with contextlib.suppress(*runner.CLOUD_ERRORS, AttributeError):
        if connection.image.find_image(server["image"]) is None:
            raise CommandError(f"this project sees no image {server['image']!r}. Check --image.")
        if connection.compute.find_flavor(server["flavor"]) is None:
            raise CommandError(f"this project sees no flavor {server['flavor']!r}. Check --flavor.")


def check_that_a_stack_can_be_made(connection: Any, timeout: float | None) -> None:
    """No fix has a part in this stack."""
    empty = t.hot(nothing=t.resource("OS::Heat::None"))
    probe = Probe("an empty stack", lambda sandbox: sandbox.create(empty).name, needs_neutron=False)
    (outcome,) = runner.run([("", probe)], connection, lambda text: None, timeout=timeout)
    if outcome.result == runner.HOLDS:
        return
    way_out = "Mend that first."
    if "applicationcredential" in str(connection.config.config.get("auth_type")):
        way_out = "Keystone lets no restricted application credential make the trust that Heat needs. Use a password."
    raise CommandError(f"Heat cannot create even an empty stack ({outcome.detail}). {way_out}")
