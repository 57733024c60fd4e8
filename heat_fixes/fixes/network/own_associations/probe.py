# SPDX-License-Identifier: Apache-2.0
"""Give an association a new name, with a user that makes Heat delete the old one last."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def rename(sandbox: Sandbox) -> str:
    resources = {**t.private_network(), **t.external_network(), **t.router()}
    resources["router"]["depends_on"] = ["public_subnet"]
    resources["port"] = t.neutron("Port", "interface", network=t.ref("net"))
    resources["reserved"] = t.neutron("FloatingIP", "public_subnet", floating_network=t.ref("public_net"))
    link = t.neutron("FloatingIPAssociation", floatingip_id=t.ref("reserved"), port_id=t.ref("port"))
    stack = sandbox.create(t.hot(old=link, user=t.resource("OS::Heat::None", "old"), **resources))
    ids = stack.update(t.hot(new=link, user=t.resource("OS::Heat::None", "new"), **resources)).ids()
    port = sandbox.neutron("GET", "/floatingips/" + ids["reserved"])["floatingip"]["port_id"]
    expect(port == ids["port"], "the floating IP leads nowhere")
    return "the floating IP still leads to its port"


PROBES = [Probe("rename an association", rename, needs_admin=True)]
