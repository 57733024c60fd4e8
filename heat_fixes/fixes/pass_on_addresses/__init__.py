# SPDX-License-Identifier: Apache-2.0
"""When a server, a nested stack or a group's member is replaced, its successor gets the addresses that both pin.

Symptom: "IP address already allocated", and the old server has lost its port, which going back does not return.
Cause: Heat makes the new resource while the old one has the address, and undoes no detach after a failure.

What a successor takes is a loan until the old resource is deleted. It goes back if the successor fails, and whenever
an update reaches the old resource again, as a rollback does.
"""

from __future__ import annotations

import contextlib
import functools
from typing import TYPE_CHECKING, Any, Callable, Iterator

import netaddr
import tenacity
from heat.common import exception
from heat.engine import resource
from neutronclient.common import exceptions as neutron_exceptions
from novaclient import exceptions as nova_exceptions
from oslo_db import exception as db_exception

from heat_fixes import Fix, FixLog, Origin, passive, runs, stand_ins
from heat_fixes.fixes.pass_on_addresses import kin, loans, restoring, taking
from heat_fixes.helpers import database, given_ports, patience

if TYPE_CHECKING:
    from heat_fixes.heat_classes import RequestContext, Resource, Row, Server, Stack

LOG = FixLog("pass_on_addresses")
REFUSALS = (neutron_exceptions.NeutronClientException, nova_exceptions.ClientException, tenacity.RetryError)


class Lender(resource.Resource):
    """A resource that an update reaches is wanted after all, so it takes back what it has lent."""

    @passive
    def update(self, *args: Any, **kwargs: Any) -> Any:
        with _if_the_cloud_agrees(self):
            if self.stack.convergence and loans.of(self) and not kin.is_going(self):
                _take_back(_heir(self), loans.of(self))
                for loan in loans.of(self):
                    loans.forget(self, loan)
        return super().update(*args, **kwargs)


class InheritingPort(Lender):
    """A port, with `ip_address` or `mac_address`."""

    def handle_create(self) -> Any:
        with _if_the_cloud_agrees(self):
            pinned = [each[self.FIXED_IP_IP_ADDRESS] for each in self.properties[self.FIXED_IPS] or ()]
            mac_address = self.properties[self.MAC_ADDRESS]
            if (any(pinned) or mac_address) and _may_succeed(self):
                _heir(self).addresses(self.properties[self.NETWORK], list(filter(None, pinned)), mac_address)
        return super().handle_create()


class InheritingServer(Lender):
    """A server, with all that its `networks` pin."""

    def handle_create(self) -> Any:
        with _if_the_cloud_agrees(self):
            if _may_succeed(self):
                for network in self.properties[self.NETWORKS] or ():
                    _take_for(self, network)
        return super().handle_create()

    def prepare_for_replace(self) -> None:
        with _if_the_cloud_agrees(self):
            if self.resource_id and _may_succeed(self):  # Heat is about to detach them
                for port in patience.ask_neutron(self, "list_ports", device_id=self.resource_id)["ports"]:
                    loans.note(self, port, kin.Place(self.stack.id, self.name))
        super().prepare_for_replace()

    def attach_ports(self, server: Server) -> None:
        """Heat calls this in a rollback, just before `update`. It fails on a port that is gone, stripped or back."""
        with LOG.guard(self):
            if self.stack.convergence and loans.of(self):
                return
        super().attach_ports(server)


class InheritingInterface(Lender):
    """An EC2 network interface, with `PrivateIpAddress`."""

    def handle_create(self) -> Any:
        with _if_the_cloud_agrees(self):
            address = self.properties[self.PRIVATE_IP_ADDRESS]
            if address and _may_succeed(self):
                network_id = self.client_plugin().network_id_from_subnet_id(self.properties[self.SUBNET_ID])
                _heir(self).addresses(network_id, [address], None)
        return super().handle_create()


class InheritingInstance(Lender):
    """An EC2 instance, with the ports of its `NetworkInterfaces`."""

    def handle_create(self) -> Any:
        with _if_the_cloud_agrees(self):
            port_ids = given_ports.ports_in(self.properties, given_ports.INSTANCE)
            if port_ids and _may_succeed(self):
                for port_id in sorted(port_ids):
                    _take_port(self, port_id)
        return super().handle_create()


class InheritingAssociation(resource.Resource):
    """An association, which moves its floating IP away from the old port."""

    def handle_create(self) -> Any:
        with _if_the_cloud_agrees(self):
            if _may_succeed(self):
                _heir(self).floating_ip(self.properties.get("floatingip_id") or self.properties["floating_ip"])
        return super().handle_create()


def give_back_after_failure(
    original: Callable[..., Any],
    checker: Any,
    cnxt: RequestContext,
    is_update: bool,
    rsrc_id: int,
    stack: Stack,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """This comes before the stack is marked as failed, so that whoever sees that finds the old resource wired."""
    with LOG.guard(stack):
        failed = database.resource_row(rsrc_id) if is_update and stack.action != stack.CHECK else None
        if failed:
            for row in loans.lenders(failed.root_stack_id):
                if row.id < failed.id and not kin.is_at_or_below(row, failed):
                    _give_back(cnxt, row, failed)
    return original(checker, cnxt, is_update, rsrc_id, stack, *args, **kwargs)


def _give_back(context: RequestContext, row: Row, failed: Row) -> None:
    """The loans stay on record, for the rollback that may follow, and in case the cloud refuses a step."""
    place = kin.Place(failed.stack_id, failed.name)
    with kin.loaded(context, row) as lender:
        taker = taking.Taker(lender, lambda other: place if kin.is_at_or_below(other, failed) else None)
        _take_back(taker, [loan for loan in loans.of(lender) if loan.successor == list(place)])


def _take_back(taker: taking.Taker, due: list[loans.Loan]) -> None:
    for loan in due:
        with _if_the_cloud_agrees(taker.resource):
            restoring.restore(taker, loan)


def _take_for(server: Server, network: dict[str, Any]) -> None:
    heir = _heir(server)
    address = network.get(server.NETWORK_FIXED_IP)
    mac_address = (network.get(server.NETWORK_PORT_EXTRA) or {}).get("mac_address")
    if network.get(server.NETWORK_FLOATING_IP):
        heir.floating_ip(network[server.NETWORK_FLOATING_IP])
    if network.get(server.NETWORK_PORT):
        _take_port(server, network[server.NETWORK_PORT])
    elif address or mac_address:
        heir.addresses(server._get_network_id(network), [address] if address else [], mac_address)


def _take_port(new: Resource, port_id: str) -> None:
    if database.servers_given(new.root_stack_id, port_id):
        _heir(new).port(port_id)


def _heir(new: Resource) -> taking.Taker:
    return taking.Taker(new, functools.partial(kin.successor, new))


def _may_succeed(new: Resource) -> bool:
    """While its top stack is being created, nothing has a predecessor."""
    if not (new.stack.convergence and new.root_stack_id and runs.is_real(new.stack)):
        return False
    top = database.stack_row(new.root_stack_id)
    return top is not None and (top.action, top.status) != ("CREATE", "IN_PROGRESS")


@contextlib.contextmanager
def _if_the_cloud_agrees(subject: Resource) -> Iterator[None]:
    with LOG.guard(subject):
        try:
            yield
        except REFUSALS as refusal:
            LOG.declined(subject, f"the cloud refused a step with {type(refusal).__name__}")
        except (exception.NotFound, db_exception.DBReferenceError):
            LOG.declined(subject, "its predecessor has just been deleted")
        except netaddr.AddrFormatError:
            LOG.declined(subject, "an address is malformed")
        except patience.NoAnswer:
            LOG.unsure(subject, "moves no address")


def _old_server_keeps_its_own_port() -> bool:
    server = stand_ins.resource("OS::Nova::Server", flavor="f")
    server.resource_id = "server"
    server._data_update_ports("port", "add")
    server.prepare_for_replace()
    return not (server.client().delete_port.called or server.client().update_port.called)


FIX = Fix(
    "A replaced server, nested stack or member passes on its pinned addresses, and gets them back after a failure.",
    origin=Origin("A replacement cannot get the addresses that its predecessor has"),
    mixins={
        "OS::Neutron::Port": InheritingPort,
        "OS::Nova::Server": InheritingServer,
        "AWS::EC2::NetworkInterface": InheritingInterface,
        "AWS::EC2::Instance": InheritingInstance,
        "OS::Neutron::FloatingIPAssociation": InheritingAssociation,
        "OS::Nova::FloatingIPAssociation": InheritingAssociation,
    },
    wrappers={"heat.engine.check_resource:CheckResource._handle_resource_failure": give_back_after_failure},
    requires=[
        "heat.engine.clients.os.neutron:NeutronClientPlugin.network_id_from_subnet_id",
        "heat.engine.resources.openstack.nova.server:Server._get_network_id",
        restoring,
        runs,
    ],
    needed=_old_server_keeps_its_own_port,
    convergence_only=True,
    probes="heat_fixes.probes.pass_on_addresses:PROBES",
)
