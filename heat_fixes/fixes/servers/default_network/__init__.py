# SPDX-License-Identifier: Apache-2.0
"""A server that names no network is put on its project's only one.

Symptom: "nics are required after microversion 2.36", for a server without `networks`, an EC2 instance without a
subnet, and so for each InstanceGroup.
Cause: from microversion 2.37, what Nova used to do by default must be asked for, and Heat asks for nothing.
"""

from __future__ import annotations

from typing import Any

from novaclient import api_versions

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.heatlib import retry
from heat_fixes.heatlib.classes import Resource

LOG = FixLog("default_network")


class AsksForTheDefault(Resource):
    """A server or an instance that tells Nova to choose, if it names no network."""

    def _build_nics(self, *args: Any, **kwargs: Any) -> Any:
        nics = super()._build_nics(*args, **kwargs)
        # An update also builds NICs, and attaches the default network by itself.
        if nics is None and self.action == self.CREATE:
            return _choice(self)
        return nics


def _choice(server: Resource) -> str | None:
    if server.client().api_version < api_versions.APIVersion("2.37"):
        return None
    # These are the networks that Nova chooses among: it passes over those of the project's that are down.
    project = {"tenant_id": server.context.project_id, "shared": False, "admin_state_up": True}
    own = retry.neutron(server, "list_networks", fields="id", **project)
    shared = retry.neutron(server, "list_networks", shared=True, fields="id")
    # With no network, "auto" would make one and a router, which the stack would never delete.
    choice = "auto" if own["networks"] or shared["networks"] else "none"
    LOG.changed(server, f"names no network, so it asks Nova for {choice}")
    return choice


def _asks_for_nothing() -> bool:
    return stand_ins.resource("OS::Nova::Server", flavor="f")._build_nics(None) is None


FIX = Fix(
    __doc__,
    effect=Effect.ACCEPTS,
    origin=Origin("A server without networks fails from Nova's microversion 2.37"),
    mixins=dict.fromkeys(["OS::Nova::Server", "AWS::EC2::Instance"], AsksForTheDefault),
    requires=["novaclient.v2.client:Client.api_version", *retry.neutron_methods("list_networks")],
    needed=_asks_for_nothing,
)
