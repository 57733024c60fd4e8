# SPDX-License-Identifier: Apache-2.0
"""Create, update and delete an everyday stack of 20 resources."""

import functools

from heat_fixes.probes import templates as t
from tests.benchmark import measure
from tests.cloud.heat import with_package
from tests.cloud.processes import say


def tier(name, release, external):
    """Return a security group, a secret, a server group, scripts, a port and a floating IP."""
    secret = {"get_attr": [f"{name}_secret", "value"]}
    script = {"str_replace": {"template": f"install {release} --secret SECRET", "params": {"SECRET": secret}}}
    parts = [{"config": t.ref(f"{name}_{each}")} for each in ("users", "install")]
    port = {"network": t.ref("net"), "security_groups": [t.ref(f"{name}_firewall")], "name": f"{name}-{release}"}
    resources = {
        "firewall": t.neutron("SecurityGroup", rules=[{"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}]),
        "secret": t.resource("OS::Heat::RandomString"),
        "apart": t.resource("OS::Nova::ServerGroup", policies=["anti-affinity"]),
        "users": t.resource("OS::Heat::CloudConfig", cloud_config={"users": [name]}),
        "install": t.resource("OS::Heat::SoftwareConfig", config=script),
        "user_data": t.resource("OS::Heat::MultipartMime", parts=parts),
        "port": t.neutron("Port", **port),
        "address": t.neutron("FloatingIP", "interface", floating_network=external, port_id=t.ref(f"{name}_port")),
    }
    return {f"{name}_{key}": each for key, each in resources.items()}


def template(release, external):
    routed = {**t.private_network(), **t.router()}
    routed["router"]["properties"]["external_gateway_info"]["network"] = external
    return t.hot(**routed, **tier("web", release, external), **tier("database", release, external))


def run(cloud):
    def life(sandbox):
        sandbox.create(template("one", external)).update(template("two", external)).delete()

    say("creating, updating and deleting an everyday stack")
    with measure.heats(cloud, {}, with_package()) as sides:
        external = sides[1].create(t.hot(**t.external_network())).ids()["public_net"]
        for side in sides:  # an engine's first request loads its clients
            life(side)
        stock, package = measure.medians(cloud, [(side, functools.partial(life, side)) for side in sides], 3)
    measure.print_comparison("Everyday stack", {"create, update and delete": (stock, package)})
