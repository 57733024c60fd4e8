# SPDX-License-Identifier: Apache-2.0
"""Start OVN, on Open vSwitch's datapath in userspace, which needs no kernel module."""

import shlex
from pathlib import Path

from tests.cloud.namespaces import in_debian, run_in_debian

HOST, PHYSICAL_NETWORK = "embedded", "public"
# For each database: its schema in /usr/share, and its socket in /run.
DATABASES = {
    "ovs-db": ("openvswitch/vswitch", "openvswitch/db"),
    "ovn-nb": ("ovn/ovn-nb", "ovn/ovnnb_db"),
    "ovn-sb": ("ovn/ovn-sb", "ovn/ovnsb_db"),
}
CHASSIS = {
    "system-id": HOST,
    "hostname": HOST,
    "ovn-remote": "unix:/run/ovn/ovnsb_db.sock",
    "ovn-encap-type": "geneve",
    "ovn-encap-ip": "127.0.0.1",
    "ovn-cms-options": "enable-chassis-as-gw",
    "ovn-bridge-datapath-type": "netdev",
    "ovn-bridge-mappings": f"{PHYSICAL_NETWORK}:br-public",
}


def start(processes):
    for name, (schema, socket) in DATABASES.items():
        file = processes.directory / f"{name}.db"
        run_in_debian("ovsdb-tool", "create", file, f"/usr/share/{schema}.ovsschema")
        processes.start(name, *in_debian("ovsdb-server", file, f"--remote=punix:/run/{socket}.sock"))
        processes.wait(name, Path(f"/run/{socket}.sock").exists)
    settings = [f'external_ids:{key}="{value}"' for key, value in CHASSIS.items()]
    vsctl("--no-wait", "init", "--", "set", "Open_vSwitch", ".", *settings)
    processes.start("ovs-vswitchd", *in_debian("/usr/lib/openvswitch-switch/ovs-vswitchd", "--disable-system"))
    vsctl("add-br", "br-public", "--", "set", "Bridge", "br-public", "datapath_type=netdev")
    # ovn-controller can crash if it starts before its bridge and its database are ready.
    vsctl("add-br", "br-int", "--", "set", "Bridge", "br-int", "datapath_type=netdev", "fail_mode=secure")
    processes.start("ovn-northd", *in_debian("ovn-northd"))
    run_in_debian("ovn-nbctl", "--timeout=120", "--wait=sb", "sync")
    processes.start("ovn-controller", *in_debian("ovn-controller"))
    run_in_debian("ovn-sbctl", "--timeout=120", "wait-until", "Chassis", HOST)


def vsctl(*argv):
    run_in_debian("ovs-vsctl", "--timeout=120", *argv)


def variables_for_neutron(directory):
    """Neutron runs ovsdb-client. And it must know its number of workers, for which it otherwise asks uWSGI."""
    client = directory / "ovsdb-client"
    client.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, in_debian("/usr/bin/ovsdb-client")))} "$@"\n')
    client.chmod(0o755)
    return {"PATH": f"{directory}:/usr/sbin:/usr/bin", "ASGI_WORKERS": 1}
