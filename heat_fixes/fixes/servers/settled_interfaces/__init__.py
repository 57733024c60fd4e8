# SPDX-License-Identifier: Apache-2.0
"""An update of a server's networks ends when Nova's addresses show it.

Symptom: after the update, the attributes `addresses` and `networks` are those of before, and Heat stores them.
Cause: Heat waits for the list of interfaces, which comes from Neutron. Nova's `addresses` are a cache, which lags.
"""

from __future__ import annotations

import contextlib
import inspect
from typing import Any, Callable
from unittest import mock

import tenacity
from heat.engine.clients.os import nova

from heat_fixes import Effect, Fix, FixLog, Origin
from heat_fixes.heatlib import retry
from heat_fixes.heatlib.classes import ClientPlugin

LOG = FixLog("settled_interfaces")
PLUGIN = "heat.engine.clients.os.nova:NovaClientPlugin."
ATTEMPTS, PAUSE_SECONDS = 30, 0.5


def _check_and_settle(original: Callable[..., bool], plugin: ClientPlugin, server_id: str, port_id: str | None) -> bool:
    is_done = original(plugin, server_id, port_id)
    if is_done:
        wait = tenacity.Retrying(
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=tenacity.wait_fixed(PAUSE_SECONDS),
            retry=tenacity.retry_if_result(lambda has_settled: not has_settled),
        )
        # A cache that does not catch up fails nothing: Neutron has the ports as they should be.
        with LOG.guard(plugin.context), contextlib.suppress(tenacity.RetryError):
            wait(_has_settled, plugin, server_id)
    return is_done


def _has_settled(plugin: ClientPlugin, server_id: str) -> bool:
    """Compare all of the server's ports, since Heat does not know the one that Nova has made, or has deleted."""
    server = retry.find(plugin, plugin.client().servers.get, server_id)
    if server is None:
        return True
    in_nova: set[str] = set()
    for addresses in server.addresses.values():
        in_nova.update(address["OS-EXT-IPS-MAC:mac_addr"] for address in addresses)
    neutron = plugin.clients.client_plugin("neutron")
    ports = retry.find(neutron, neutron.client().list_ports, device_id=server_id)["ports"]
    return in_nova == {port["mac_address"] for port in ports if port["fixed_ips"]}


def _ends_too_early() -> bool:
    plugin = mock.MagicMock()
    plugin.fetch_server().interface_list.return_value = [mock.Mock(port_id="port")]
    plugin.fetch_server().addresses = {}
    plugin.clients.client("neutron").show_port.return_value = {"port": {"fixed_ips": [{"ip_address": "192.0.2.1"}]}}
    one_attempt: Any = inspect.unwrap(nova.NovaClientPlugin.check_interface_attach)
    return one_attempt(plugin, "server", "port")


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("Attach and detach end too early", "a79fe0c0e and f721dffbe", first_release="27.0.0"),
    wrappers={
        PLUGIN + "check_interface_attach": _check_and_settle,
        PLUGIN + "check_interface_detach": _check_and_settle,
    },
    requires=["novaclient.v2.servers:ServerManager.get", *retry.neutron_methods("list_ports")],
    needed=_ends_too_early,
)
