# SPDX-License-Identifier: Apache-2.0
"""Heat speaks no microversion to Nova that its novaclient does not know.

Symptom: an OS::Nova::Flavor is refused by a Nova that is newer than Heat.
Cause: Heat asks for Nova's newest microversion, and novaclient then sends what that no longer takes.
"""

import inspect
from typing import Any, Callable
from unittest import mock

import novaclient
from heat.engine.clients.os import nova
from novaclient import api_versions
from oslo_config import cfg

from heat_fixes import Effect, Fix, Origin
from heat_fixes.heatlib.classes import Resource

FROM_THE_FUTURE = "2.9999"


def _capped(original: Callable[..., Any], plugin: Any) -> Any:
    version = original(plugin)
    # The operator's choice stands, and Nova's legacy v2.0 endpoint has no microversion.
    if cfg.CONF.max_nova_api_microversion or not version:
        return version
    return min(api_versions.get_api_version(version), novaclient.API_MAX_VERSION).get_string()


class ShowsEveryField(Resource):
    """A server whose attribute `show` keeps the fields of Nova's newest microversion, as on stock Heat."""

    def _show_resource(self) -> Any:
        shown, plugin = super()._show_resource(), self.client_plugin()
        newest = inspect.unwrap(type(plugin).get_max_microversion)(plugin)
        if not shown or newest == plugin.get_max_microversion():
            return shown
        return {**plugin._create(version=newest).servers.get(self.resource_id).to_dict(), **shown}


def _takes_any_version() -> bool:
    plugin = mock.Mock(max_microversion=None)
    plugin._create().versions.get_current().version = FROM_THE_FUTURE
    return nova.NovaClientPlugin.get_max_microversion(plugin) == FROM_THE_FUTURE


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("story 2011685", "e6d1abe93", first_release="26.0.0"),
    mixins={"OS::Nova::Server": ShowsEveryField},
    wrappers={"heat.engine.clients.os.nova:NovaClientPlugin.get_max_microversion": _capped},
    requires=["heat.engine.clients.os.nova:NovaClientPlugin._create"],
    needed=_takes_any_version,
    changes=[
        "If Nova is newer than Heat's client, Heat uses the newest microversion that its client knows.",
    ],
)
