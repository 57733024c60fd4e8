# SPDX-License-Identifier: Apache-2.0
"""Build a cluster in the shape of Magnum's: a group whose members each have long scripts with many parameters."""

from heat_fixes.probes import templates as t
from tests.functional import support as s

SETTINGS = {f"setting_{number}": f"value-{number}" for number in range(100)}
SCRIPTS = ("install", "configure", "start")


def template(count):
    settings = {name: t.param(name) for name in SETTINGS}
    group = t.group("member.yaml", "subnet", name="node-%index%", network=t.ref("net"), **settings)
    cluster = t.hot(parameters={"count": count, **SETTINGS}, group=group, **t.private_network())
    cluster["outputs"] = {"addresses": {"value": {"get_attr": ["group", "address"]}}}
    return cluster


def files(lines, with_server):
    return {**t.files(member=_member(with_server)), **{f"{name}.sh": _script(name, lines) for name in SCRIPTS}}


def _member(with_server):
    configs = {name: _config(f"{name}.sh") for name in SCRIPTS}
    member = t.hot(
        parameters={"name": "", "network": "", **dict.fromkeys(SETTINGS, "")},
        user_data=t.resource("OS::Heat::MultipartMime", parts=[{"config": t.ref(name)} for name in SCRIPTS]),
        port=t.neutron("Port", network=t.param("network")),
        **configs,
    )
    if with_server:
        server = s.server(name=t.param("name"), user_data=t.ref("user_data"), user_data_format="RAW")
        member["resources"]["server"] = server
    member["outputs"] = {"address": {"value": {"get_attr": ["port", "fixed_ips", 0, "ip_address"]}}}
    return member


def _config(script):
    params = {f"${name.upper()}": t.param(name) for name in SETTINGS}
    text = {"str_replace": {"template": {"get_file": script}, "params": params}}
    return t.resource("OS::Heat::SoftwareConfig", group="ungrouped", config=text)


def _script(name, lines):
    """Each line has one setting, in turn."""
    settings = [each.upper() for each in SETTINGS]
    body = [
        f'echo "{name} step {number}: ${settings[number % len(settings)]}" >> /var/log/node' for number in range(lines)
    ]
    return "\n".join(["#!/bin/sh", *body])
