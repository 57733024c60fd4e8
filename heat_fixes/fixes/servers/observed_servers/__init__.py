# SPDX-License-Identifier: Apache-2.0
"""An update with --converge or observe_on_update looks at servers.

Symptom: what was changed in Nova behind Heat's back stays, and the engine logs a warning about 'id'.
Cause: from microversion 2.47, Nova describes a server's flavor by name, and Heat gives up when it finds no ID.
"""

from __future__ import annotations

from typing import Any
from unittest import mock

from heat_fixes import Fix, Origin, stand_ins
from heat_fixes.heatlib import retry
from heat_fixes.heatlib.classes import Properties, Resource


class KnowsItsFlavor(Resource):
    """A server that gives its flavor the ID that Heat looks for."""

    def parse_live_resource_data(self, resource_properties: Properties, resource_data: Any) -> dict[str, Any]:
        server, details = resource_data
        if "id" not in details["flavor"]:
            # By name alone, since that may be another flavor's ID.
            # If the flavor has gone, this raises, and Heat leaves the server unobserved as before.
            flavor = retry.call(self.client().flavors.find, name=details["flavor"]["original_name"])
            details = {**details, "flavor": {"id": flavor.id}}
        return super().parse_live_resource_data(resource_properties, (server, details))


def _needs_an_id() -> bool:
    server = stand_ins.resource("OS::Nova::Server", flavor="f")
    server._get_live_networks = mock.Mock()
    details = {"flavor": {"original_name": "f"}, "image": {"id": "image"}}
    return stand_ins.raises(KeyError, server.parse_live_resource_data, server.properties, (mock.Mock(), details))


FIX = Fix(
    __doc__,
    origin=Origin("story 2009753", "c6094856a", first_release="20.0.0"),
    mixins={"OS::Nova::Server": KnowsItsFlavor},
    requires=[
        "novaclient.v2.flavors:FlavorManager.find",
        "heat.engine.resources.openstack.nova.server:Server._get_live_networks",
    ],
    needed=_needs_an_id,
    needs=["keep_port_attachment"],  # once Heat observes a server, it misreads its addresses and detaches its ports
)
