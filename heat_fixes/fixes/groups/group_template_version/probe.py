# SPDX-License-Identifier: Apache-2.0
"""Read the version of a group's nested stack."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t

VERSION = "2021-04-16"


def label(sandbox: Sandbox) -> str:
    group = t.group("OS::Heat::Value", value=t.param("value"))
    group["update_policy"] = {"batch_create": {"max_batch_size": 1}, "rolling_update": {"max_batch_size": 1}}
    stack = sandbox.create(t.hot(VERSION, {"count": 1, "value": "old"}, group=group))
    labels = [stack.nested("group").template()["heat_template_version"]]
    labels.append(stack.update(parameters={"value": "new"}).nested("group").template()["heat_template_version"])
    if labels != [VERSION, VERSION]:
        sandbox.require_convergence()
    for found in labels:
        expect(found == VERSION, f"the nested stack is labelled {found}, and its parent {VERSION}")
    return f"the nested stack is labelled {VERSION}, like its parent"


PROBES = [Probe("version of a group's stack", label, needs_neutron=False)]
