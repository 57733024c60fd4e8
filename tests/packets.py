# SPDX-License-Identifier: Apache-2.0
"""Send packets to real guests, from a port of their network."""

import contextlib
import ipaddress
import re
import signal
import subprocess
import tempfile
import time
import uuid
from typing import NamedTuple

from heat_fixes.probes import expect, templates as t
from tests.cloud import ovn
from tests.cloud.namespaces import in_debian, run_in_debian
from tests.functional.support import eventually

PINGS_A_SECOND = 5


class Pings(NamedTuple):
    sent: int
    lost: int


def routed_networks():
    """Return a private network with DHCP, and a router to an external one. It takes an admin to create them."""
    resources = {**t.private_network(), **t.external_network(), **t.router()}
    resources["subnet"]["properties"]["enable_dhcp"] = True
    # OVN gives a router a gateway only on a physical network.
    provider = {"provider:network_type": "vlan", "provider:physical_network": ovn.PHYSICAL_NETWORK}
    resources["public_net"]["properties"]["value_specs"].update(provider)
    return resources


@contextlib.contextmanager
def observer(cloud, network_id):
    """Yield a host on a network. It has a network namespace of its own, since networks may have the same addresses."""
    name = "o" + uuid.uuid4().hex[:8]
    request = {"network_id": network_id, "binding:host_id": ovn.HOST, "port_security_enabled": False}
    with contextlib.ExitStack() as cleanup:
        port = cloud.call("POST", "neutron", "/v2.0/ports", json={"port": request})["port"]
        cleanup.callback(cloud.call, "DELETE", "neutron", f"/v2.0/ports/{port['id']}")
        run_in_debian("ip", "netns", "add", name)
        cleanup.callback(run_in_debian, "ip", "netns", "delete", name)
        interface = ["type=internal", f'mac="{port["mac_address"]}"', f"external_ids:iface-id={port['id']}"]
        ovn.vsctl("add-port", "br-int", name, "--", "set", "Interface", name, *interface)
        cleanup.callback(ovn.vsctl, "del-port", name)

        (fixed_ip,) = port["fixed_ips"]
        subnet = cloud.call("GET", "neutron", f"/v2.0/subnets/{fixed_ip['subnet_id']}")["subnet"]
        address = f"{fixed_ip['ip_address']}/{ipaddress.ip_network(subnet['cidr']).prefixlen}"
        run_in_debian("ip", "link", "set", name, "netns", name)
        run_in_debian("ip", "-n", name, "address", "add", address, "dev", name)
        run_in_debian("ip", "-n", name, "link", "set", name, "up")
        run_in_debian("ip", "-n", name, "route", "add", "default", "via", subnet["gateway_ip"])
        yield Observer(name)


class Observer:
    def __init__(self, name):
        self.name = name

    def _start(self, *argv, stdout=subprocess.PIPE):
        command = in_debian("ip", "netns", "exec", self.name, *argv)
        streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, env={"PATH": "/usr/sbin:/usr/bin"}, text=True, **streams)

    def _run(self, *argv):
        """Return the output of a command that succeeds, and otherwise None."""
        with self._start(*argv) as process:
            output, _ = process.communicate()
        return None if process.returncode else output

    def is_answered_by(self, address):
        # A port that has passed its address on has another MAC address.
        self._run("ip", "neighbour", "flush", "to", address)
        return self._run("ping", "-n", "-c1", "-W2", address) is not None

    def wait_for(self, *addresses):
        for address in addresses:
            eventually(lambda address=address: self.is_answered_by(address))

    def read(self, address, port):
        """Return what a TCP port says, or None if it is closed."""
        said = self._run("busybox", "nc", "-w", "3", address, port)
        return said and said.strip()

    @contextlib.contextmanager
    def pinging(self, *addresses):
        """Ping for as long as the block lasts, once each has answered. Yield a map, which then gets their `Pings`."""
        self.wait_for(*addresses)
        results = {}
        with contextlib.ExitStack() as cleanup:
            logs = {address: cleanup.enter_context(tempfile.TemporaryFile("w+")) for address in addresses}
            with contextlib.ExitStack() as running:
                for address, log in logs.items():
                    ping = running.enter_context(
                        self._start("ping", "-n", f"-i{1 / PINGS_A_SECOND}", address, stdout=log)
                    )
                    running.callback(ping.send_signal, signal.SIGINT)
                yield results
                time.sleep(6)  # the cloud acts after it has answered, and the last replies must arrive
            for address, log in logs.items():
                log.seek(0)
                results[address] = count(log.read())

    @contextlib.contextmanager
    def losing_no_ping(self, *addresses):
        with self.pinging(*addresses) as results:
            yield
        expect(all(each.sent and not each.lost for each in results.values()), f"pings were lost: {results}")


def count(output):
    """The pings of the last three seconds do not count, since their replies may be under way."""
    sent = int(re.search(r"(\d+) packets transmitted", output)[1]) - 3 * PINGS_A_SECOND
    answered = set(map(int, re.findall(r"bytes from .*icmp_seq=(\d+)", output)))
    return Pings(sent, len(set(range(1, sent + 1)) - answered))
