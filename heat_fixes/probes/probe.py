# SPDX-License-Identifier: Apache-2.0
"""A probe, and what it needs of the cloud."""

import dataclasses
from typing import Callable, Sequence

from heat_fixes.probes.errors import ProbeSkipped
from heat_fixes.probes.sandbox import Sandbox

NO_SERVICE = "the catalog has no"


@dataclasses.dataclass(frozen=True)
class Probe:
    """`check` returns what it saw if the fix holds, and raises ProbeFailed or ProbeSkipped otherwise.

    If the sandbox or the cloud lacks what it needs, it is skipped, with the reason. One that can pass without its
    fix says so in `is_a_race` or `only_checks_answers`, and `verify` then calls a pass "unproven".
    """

    name: str
    check: Callable[[Sandbox], str]
    needs_admin: bool = False  # it creates an external network, a flavor or a user, or reads what only admins may
    needs_server: bool = False  # `Sandbox.server`
    needs_colleague: bool = False  # `Sandbox.colleague`
    needs_stranger: bool = False  # `Sandbox.stranger`
    needs_extensions: Sequence[str] = ()  # Neutron's, by their aliases
    is_a_race: bool = False  # without the fix, it still holds some of the time
    only_checks_answers: bool = False  # its fix only saves time, so it holds without the fix too
    needs_services: Sequence[str] = ()  # by their types in the catalog
    needs_convergence: bool = False  # for a fix of which other parts work on the legacy engine too
    needs_neutron: bool = True

    def require(self, sandbox: Sandbox) -> None:
        """Raise ProbeSkipped for the first thing that is lacking."""
        for service_type in [*self.needs_services, *["network"] * self.needs_neutron]:
            if not sandbox.has_service(service_type):
                raise ProbeSkipped(f"{NO_SERVICE} {service_type} service")
        if self.needs_admin and "admin" not in sandbox.access.role_names:
            raise ProbeSkipped("it takes the admin role")
        if self.needs_server and not sandbox.server:
            raise ProbeSkipped("it boots a server; give --image and --flavor")
        if self.needs_colleague and not sandbox.has_colleague():
            raise ProbeSkipped("it takes a second user of the same project; give --second-user")
        if self.needs_stranger and not sandbox.has_stranger():
            raise ProbeSkipped("it takes a user of another project; give --second-project")
        if self.needs_extensions:
            present = [each["alias"] for each in sandbox.neutron("GET", "/extensions")["extensions"]]
            lacking = [alias for alias in self.needs_extensions if alias not in present]
            if lacking:
                raise ProbeSkipped("Neutron lacks the extension " + ", ".join(lacking))
        if self.needs_convergence:
            sandbox.require_convergence()
