# SPDX-License-Identifier: Apache-2.0
"""Forward a floating IP's port, and change where it leads."""

from heat_fixes.probes import CloudRefused, Probe, ProbeSkipped, Sandbox, expect, templates as t


def _template(port_number: int) -> t.Snippet:
    address = "198.18.0.50"
    forward = t.neutron(
        "FloatingIPPortForward",
        "interface",
        floating_ip=t.ref("floating_ip"),
        external_port=2222,
        internal_port=t.ref("port"),
        internal_ip_address=address,
        internal_port_number=port_number,
        protocol="tcp",
    )
    return t.hot(
        forward=forward,
        port=t.neutron("Port", "subnet", network=t.ref("net"), fixed_ips=[{"ip_address": address}]),
        floating_ip=t.neutron("FloatingIP", "public_subnet", floating_network=t.ref("public_net")),
        **t.private_network(),
        **t.external_network(),
        **t.router(),
    )


def forward(sandbox: Sandbox) -> str:
    try:
        sandbox.heat("GET", "/resource_types/OS::Neutron::FloatingIPPortForward")
    except CloudRefused as refusal:
        if refusal.status == 404:
            raise ProbeSkipped("this Heat has no port forwards; they came with Heat 19") from None
        raise
    stack = sandbox.create(_template(22))
    ids = stack.update(_template(23)).ids()
    (live,) = sandbox.neutron("GET", f"/floatingips/{ids['floating_ip']}/port_forwardings")["port_forwardings"]
    expect((live["internal_port_id"], live["internal_port"]) == (ids["port"], 23), "the forward leads elsewhere")
    return "the forward was created and changed"


PROBES = [Probe("port forward", forward, needs_admin=True, needs_extensions=["floating-ip-port-forwarding"])]
