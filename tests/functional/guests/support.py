# SPDX-License-Identifier: Apache-2.0
"""What the tests with real guests share."""

import contextlib

from tests.functional import support as s

KEEP_THEIR_NIC = ["deaf", "paused"]
UNWILLING = [*KEEP_THEIR_NIC, "late"]


def server(guest="willing", says="hello", **properties):
    """Return a server whose guest says a word on the TCP ports 22, 80 and 443."""
    script = f"#!/bin/sh\nfor port in 22 80 443; do nc -ll -p $port -e echo {says} & done\n"
    return s.server(
        metadata={"embedded_guest": guest}, **{"user_data_format": "RAW", "user_data": script, **properties}
    )


def address_of(stack, path):
    """Return the address of a port, of a floating IP, or of a server's only port."""
    row, sandbox = stack.resources()[path], stack.sandbox
    if row["resource_type"] == "OS::Neutron::FloatingIP":
        return sandbox.neutron("GET", "/floatingips/" + row["physical_resource_id"])["floatingip"][
            "floating_ip_address"
        ]
    key = "id" if row["resource_type"] == s.PORT else "device_id"
    (port,) = sandbox.neutron("GET", "/ports", **{key: row["physical_resource_id"]})["ports"]
    return port["fixed_ips"][0]["ip_address"]


@contextlib.contextmanager
def behaving(guest, stack, path="server"):
    """Pause a guest for the length of the block, if it is to be paused. The others have it in their metadata."""
    server_id = stack.ids()[path]
    if guest == "paused":
        s.server_action(stack.sandbox, server_id, "pause", "PAUSED")
    yield
    if guest == "paused" and s.exists(stack.sandbox, server_id):
        s.server_action(stack.sandbox, server_id, "unpause", "ACTIVE")


def assert_stays_up(observer, address):
    """A guest may hold a request to unplug its NIC, and carry it out later."""
    with observer.losing_no_ping(address):
        pass


def reboot_as_advised(stack, server_id, observer, address):
    """Nova disconnects a NIC that it could not take from its guest."""
    s.eventually(lambda: any("give the server a hard reboot" in each for each in s.events(stack)))
    assert not observer.is_answered_by(address)
    stack.sandbox.nova("POST", f"/servers/{server_id}/action", {"reboot": {"type": "HARD"}})
    s.eventually(lambda: stack.sandbox.nova("GET", f"/servers/{server_id}")["server"]["status"] == "ACTIVE")


def wait_to_read(observer, address, port, word):
    s.eventually(lambda: observer.read(address, port) == word)
