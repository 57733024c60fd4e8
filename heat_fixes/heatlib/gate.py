# SPDX-License-Identifier: Apache-2.0
"""Make each call by which a fix deletes, detaches or strips something. Each takes a verdict, and raises its refusal."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Sequence

import tenacity
from heat.common import exception

from heat_fixes.heatlib import retry
from heat_fixes.heatlib.ports import attachments, lookups, port_addresses
from heat_fixes.heatlib.verdicts import Verdict

REQUIRES = [
    "heat.common.exception:InterfaceDetachFailed",
    "heat.engine.clients.os.nova:NovaClientPlugin.check_delete_server_complete",
    "heat.engine.clients.os.nova:NovaClientPlugin.check_interface_detach",
    "heat.engine.resources.openstack.nova.server:Server._delete_internal_port",
    "heat.engine.resources.openstack.nova.server:Server._floating_ip_disassociate",
    "novaclient.v2.servers:ServerManager.interface_detach",
    "novaclient.v2.volumes:VolumeManager.delete_server_volume",
    *retry.neutron_methods("delete_port", "delete_security_group", "delete_security_group_rule", "update_port"),
    *retry.neutron_methods("remove_extra_routes_from_router", "trunk_remove_subports", "update_floatingip"),
]


class ServerIsPaused(exception.InterfaceDetachFailed):
    msg_fmt = "Server %(server)s is paused, so it cannot let go of port %(port)s. Unpause it, and try again."


def _client(verdict: Verdict, service: str) -> Any:
    verdict.require()
    return verdict.resource.client(service)


def _ignoring_not_found(verdict: Verdict, service: str) -> Any:
    return verdict.resource.client_plugin(service).ignore_not_found


def let_heat_delete(verdict: Verdict, deletion: Callable[[], None]) -> None:
    """Run Heat's own deletion of a resource, with its policy, at a time when Heat would not."""
    verdict.require()
    deletion()


def delete_server(verdict: Verdict, server_id: str) -> bool:
    """Return whether the server is gone. Call it again until it is."""
    nova = _client(verdict, "nova")
    server = lookups.server(verdict.resource, server_id)
    if server and server.status != "SOFT_DELETED" and server.to_dict().get("OS-EXT-STS:task_state") != "deleting":
        with _ignoring_not_found(verdict, "nova"):
            nova.servers.delete(server_id)
    return bool(verdict.resource.client_plugin("nova").check_delete_server_complete(server_id))


def detach_volume(verdict: Verdict, server_id: str, volume_id: str) -> None:
    _client(verdict, "nova").volumes.delete_server_volume(server_id, volume_id)


def detach_port(verdict: Verdict, server_id: str, port_id: str) -> bool:
    """Return False if Nova refuses, as for a server that is locked, suspended or gone. Raise if the guest keeps it."""
    server = lookups.server(verdict.resource, server_id)
    if server and server.status == "PAUSED":
        # Nova would give up and remove the NIC's tap device. Once unpaused, the guest lets go, and QEMU crashes.
        raise ServerIsPaused(port=port_id, server=server_id)
    nova, is_accepted = verdict.resource.client_plugin("nova"), False
    with nova.ignore_conflict_and_not_found:
        _client(verdict, "nova").servers.interface_detach(server_id, port_id)
        is_accepted = True
        try:
            retry.call(nova.check_interface_detach, server_id, port_id)
        except (tenacity.RetryError, AttributeError):  # Heat 27 raises the latter if Nova answers 503
            attachments.wait_for_detach(verdict.resource, server_id)
            if lookups.device_of(verdict.resource, port_id) == server_id:
                raise exception.InterfaceDetachFailed(port=port_id, server=server_id) from None
    return is_accepted


def free_for_deletion(verdict: Verdict, server_id: str, port_id: str) -> None:
    """Detach a port, or clear its device if Nova refuses. Delete it next: Nova notices only that."""
    detach_port(verdict, server_id, port_id)
    port = lookups.port(verdict.resource, port_id)
    if port and port["device_owner"]:
        _client(verdict, "neutron").update_port(port_id, {"port": {"device_id": "", "device_owner": ""}})


def delete_port(verdict: Verdict, port: Mapping[str, Any]) -> None:
    with _ignoring_not_found(verdict, "neutron"):
        if port["device_id"]:
            free_for_deletion(verdict, port["device_id"], port["id"])
        _client(verdict, "neutron").delete_port(port["id"])


def delete_internal_port(verdict: Verdict, port_id: str) -> None:
    """Have a server delete and forget a port that Heat made for it."""
    verdict.require()
    verdict.resource._delete_internal_port(port_id)


def set_fixed_ips(verdict: Verdict, port_id: str, fixed_ips: port_addresses.FixedIPs) -> None:
    _client(verdict, "neutron").update_port(port_id, {"port": {"fixed_ips": fixed_ips}})


def strip(verdict: Verdict, port_id: str, address: str) -> None:
    """Take one IP address from a port. Neutron deletes the port forwardings to it."""
    with _ignoring_not_found(verdict, "neutron"):
        for each in lookups.floating_ips(verdict.resource, port_id=port_id):
            if port_addresses.same_address(each["fixed_ip_address"], address):  # or Neutron refuses
                move_floating_ip(verdict, each["id"], {"port_id": None})
        port = lookups.port(verdict.resource, port_id)
        if port:
            rest = [each for each in port["fixed_ips"] if not port_addresses.same_address(each["ip_address"], address)]
            set_fixed_ips(verdict, port_id, rest)


def move_floating_ip(verdict: Verdict, floating_ip: str, association: Mapping[str, Any], **condition: Any) -> None:
    with _ignoring_not_found(verdict, "neutron"):
        _client(verdict, "neutron").update_floatingip(floating_ip, {"floatingip": association}, **condition)


def disassociate(verdict: Verdict, floating_ip: str) -> None:
    """Have a server clear a floating IP of its `networks`."""
    verdict.require()
    verdict.resource._floating_ip_disassociate(floating_ip)


def delete_rule(verdict: Verdict, rule_id: str) -> None:
    with _ignoring_not_found(verdict, "neutron"):
        _client(verdict, "neutron").delete_security_group_rule(rule_id)


def delete_security_group(verdict: Verdict, group_id: str) -> None:
    with _ignoring_not_found(verdict, "neutron"):
        _client(verdict, "neutron").delete_security_group(group_id)


def remove_route(verdict: Verdict, router_id: str, route: Mapping[str, str]) -> None:
    with _ignoring_not_found(verdict, "neutron"):
        _client(verdict, "neutron").remove_extra_routes_from_router(router_id, {"router": {"routes": [route]}})


def remove_subports(verdict: Verdict, trunk_id: str, port_ids: Sequence[str]) -> None:
    request = [{"port_id": each} for each in port_ids]
    _client(verdict, "neutron").trunk_remove_subports(trunk_id, {"sub_ports": request})


def delete_in_octavia(verdict: Verdict, kind: str, *ids: str, **options: Any) -> bool:
    """Return False if the balancer is busy, or the thing is gone. `kind` is the start of the client's method."""
    with verdict.resource.client_plugin("octavia").ignore_conflict_and_not_found:
        getattr(_client(verdict, "octavia"), f"{kind}_delete")(*ids, **options)
        return True
    return False
