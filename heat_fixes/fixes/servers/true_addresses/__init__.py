# SPDX-License-Identifier: Apache-2.0
"""A server's addresses and networks list its own addresses, by network name and by ID.

Symptoms: "Multiple port matches found for name ''", from the expression in Heat's own guide. Another stack's floating
IP is listed, `version` is a list, and a network whose name is not unique is missing under its ID.
Causes: Heat finds floating IPs by the fixed address alone and lists them with no port. It finds IDs by name.

A server from before the fix keeps stock Heat's values wherever a resource may have been built from them.
"""

from __future__ import annotations

from typing import Any, Sequence

from heat.engine import attributes

from heat_fixes import Effect, Fix, Origin, stand_ins
from heat_fixes.fixes.servers.true_addresses import scan
from heat_fixes.fixes.servers.true_addresses.correction import KEEPS_VERSION, MARK, correct, key_of, with_versions
from heat_fixes.heatlib import retry
from heat_fixes.heatlib.classes import Resource, Server

ATTRIBUTES = ("addresses", "networks")


class KnowsItsAddresses(Resource):
    """A server that corrects stock Heat's two attributes from its own ports."""

    def handle_create(self) -> Any:
        self.data_set(MARK, KEEPS_VERSION)
        return super().handle_create()

    def _resolve_attribute(self, name: str) -> Any:
        value = super()._resolve_attribute(name)
        if name not in ATTRIBUTES or not value or MARK not in self.data():
            return value
        corrected = correct(self, name, value)
        if name == "addresses" and self.data()[MARK] == KEEPS_VERSION:
            return with_versions(corrected, lambda version: (version,))  # Heat stores this, and it outlives the fix
        return corrected

    def get_attribute(self, key: str, *path: Any) -> Any:
        value = super().get_attribute(key, *path)
        if key not in ATTRIBUTES or not self.attributes[key]:
            return value
        mark = self.data().get(MARK)
        if mark is None and (value is None or not _paths_in_use(self, key)):
            return attributes.select_from_attribute(correct(self, key, self.attributes[key]), path)
        if mark == KEEPS_VERSION and key == "addresses" and not _version_is_in_use(self):
            return attributes.select_from_attribute(with_versions(self.attributes[key], lambda version: version), path)
        return value


def _paths_in_use(server: Server, key: str) -> list[Sequence[Any]]:
    """Return how resources read an attribute, and a nested stack's outputs, which a resource may read."""
    read = server.referenced_attrs(in_outputs=server.stack.owner_id is not None)
    return [(path,) if isinstance(path, str) else path for path in read if key_of(path) == key]


def _version_is_in_use(server: Server) -> bool:
    """Stock Heat's `version` is a list of one number. To correct that would replace its reader after removal."""
    # A full path is the attribute, the network, a position and a field.
    return any(len(path) < 4 or path[3] == "version" for path in _paths_in_use(server, "addresses"))


def _lists_foreign_floating_ips() -> bool:
    server = stand_ins.resource("OS::Nova::Server", flavor="f")
    port = {"id": "port", "network_id": "n", "mac_address": "m", "fixed_ips": [{"ip_address": "10.0.0.5"}]}
    server.client().list_ports.return_value = {"ports": [port]}
    server._get_server_addresses(server, extend_networks=False)
    return any("port_id" not in call[1] for call in server.client().list_floatingips.call_args_list)


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("A server's addresses list other servers' floating IPs, with no port"),
    mixins={"OS::Nova::Server": KnowsItsAddresses},
    requires=[
        "heat.engine.attributes:select_from_attribute",
        "heat.engine.resource:Resource.referenced_attrs",
        "heat.engine.resources.openstack.nova.server:Server._get_server_addresses",
        *retry.neutron_methods("show_network"),
    ],
    needed=_lists_foreign_floating_ips,
    findings=scan.FINDINGS,
    changes=[
        "The `addresses` attribute of a new server lists only that server's addresses, each with its port.",
    ],
)
