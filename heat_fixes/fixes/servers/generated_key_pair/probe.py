# SPDX-License-Identifier: Apache-2.0
"""Have Nova generate a key pair."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def generate(sandbox: Sandbox) -> str:
    template = t.hot(key=t.resource("OS::Nova::KeyPair", name=sandbox.unique("key"), save_private_key=True))
    template["outputs"] = {"private": {"value": {"get_attr": ["key", "private_key"]}}}
    expect("PRIVATE KEY" in sandbox.create(template).outputs()["private"], "the key pair has no private key")
    return "Nova generated the key pair"


PROBES = [Probe("key pair without a public key", generate, needs_neutron=False)]
