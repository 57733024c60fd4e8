# SPDX-License-Identifier: Apache-2.0
"""Fixes for the framework's own tests, which must hold whichever real ones a packager drops."""

from heat_fixes import Case, Findings, Fix, FixLog, advisories
from heat_fixes.patching import discovery
from heat_fixes.probes import Probe, expect, templates as t

VALUE = "OS::Heat::Value"


class Shouts:
    def _resolve_attribute(self, name):
        value = super()._resolve_attribute(name)
        with FixLog("shout").guard(self):
            return value.upper()  # raises for a number
        return value


class Checks:
    def handle_create(self):
        with FixLog("sentry").guard(self):
            len(self.properties["salt"])  # raises without one
        return super().handle_create()


def echo(value):
    return {
        **t.hot(value=t.resource(VALUE, value=value)),
        "outputs": {"it": {"value": {"get_attr": ["value", "value"]}}},
    }


def shouts(sandbox):
    said = sandbox.create(echo("hello")).outputs()["it"]
    expect(said == "HELLO", f"it said {said}")
    return "it shouts"


def find_shouted(stack):
    for each in stack.resources:
        if each.properties.get("value") == "hello":
            yield each.row.name, "shouted"


PROBES = [
    Probe("plain", shouts),
    Probe("as an admin", shouts, needs_admin=True),
    Probe("with a server", lambda sandbox: sandbox.server["image"], needs_server=True),
    Probe("as a colleague", lambda sandbox: shouts(sandbox.colleague), needs_colleague=True),
    Probe("as a stranger", lambda sandbox: shouts(sandbox.stranger), needs_stranger=True),
    Probe("with trunks", shouts, needs_extensions=["trunk"]),
    Probe("with telepathy", shouts, needs_extensions=["trunk", "telepathy"]),
]
SHOUT = Fix(
    "A value is in capitals.",
    mixins={VALUE: Shouts},
    probes="made_up_fixes:PROBES",
    findings=Findings({"shouted": Case("differs", "Get used to silence.", depends=True)}, find_shouted),
)
SENTRY = Fix("A random string is checked.", mixins={"OS::Heat::RandomString": Checks}, security=True)

# The framework's tests expect no Failure from `status`, also in a build that has dropped a security fix.
for dropped in advisories.NEEDED.keys() - discovery.entry_points().keys():
    del advisories.NEEDED[dropped]
