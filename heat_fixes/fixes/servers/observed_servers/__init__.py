# SPDX-License-Identifier: Apache-2.0
"""An update with --converge or observe_on_update looks at servers.

Symptom: what was changed in Nova behind Heat's back stays, and the engine logs a warning.
Causes: Heat gives up on a server that has no image, as one that boots from a volume. Up to Heat 19 it gives up on
each, since it finds no ID for the flavor, which Nova describes by name from microversion 2.47.
"""

from __future__ import annotations

from typing import Any
from unittest import mock

from heat_fixes import Effect, Fix, Origin, stand_ins
from heat_fixes.heatlib import drift, retry
from heat_fixes.heatlib.classes import Properties, Resource


class IsObserved(Resource):
    """A server that gives Heat the IDs that it looks for."""

    def parse_live_resource_data(self, resource_properties: Properties, resource_data: Any) -> dict[str, Any]:
        server, details = resource_data
        has_image = bool(details["image"])
        if not has_image:
            details = {**details, "image": {"id": ""}}
        try:
            observed = super().parse_live_resource_data(resource_properties, (server, details))
        except KeyError:
            # By name alone, since that may be another flavor's ID.
            # If the flavor has gone, this raises, and Heat leaves the server unobserved as before.
            flavor = retry.call(self.client().flavors.find, name=details["flavor"]["original_name"])
            details = {**details, "flavor": {"id": flavor.id}}
            observed = super().parse_live_resource_data(resource_properties, (server, details))
        return observed if has_image else drift.without(observed, [self.IMAGE])


def _needs_an_image() -> bool:
    server = stand_ins.resource("OS::Nova::Server", flavor="f")
    server._get_live_networks = mock.Mock()
    details = {"flavor": {"id": "f"}, "image": ""}
    return stand_ins.raises(TypeError, server.parse_live_resource_data, server.properties, (mock.Mock(), details))


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("A server without an image is not observed; up to Heat 19 none is, until c6094856a"),
    mixins={"OS::Nova::Server": IsObserved},
    requires=[
        "novaclient.v2.flavors:FlavorManager.find",
        "heat.engine.resources.openstack.nova.server:Server._get_live_networks",
    ],
    needed=_needs_an_image,
    needs=["keep_port_attachment"],  # once Heat observes a server, it misreads its addresses and detaches its ports
    risks=[
        "`--converge` undoes changes that were made by hand to servers that stock Heat overlooks.",
    ],
)
