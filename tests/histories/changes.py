# SPDX-License-Identifier: Apache-2.0
"""Work out what the templates that were sent since the last complete one may change."""

from tests.histories import facts, resource_types as rt
from tests.histories.expansion import is_below


class Changes:
    """
    :param versions: The wanted resources of the last template that completed, and of each one since.
    :param given_up: The paths that may be replaced whatever the templates say, such as the marked ones.

    `replaced` has each path that may come, go, or get another physical resource.
    """

    def __init__(self, versions, given_up=()):
        self.versions, self.given_up = versions, set(given_up)
        self.paths = {path for version in versions for path in version}
        self.in_all = {path for path in self.paths if all(path in version for version in versions)}
        self.subnets = [facts.subnets_in(version) for version in versions]
        self.replaced = (self.paths - self.in_all) | self.given_up
        while more := {path for path in self.in_all - self.replaced if self._is_replaced(path)}:
            self.replaced |= more

    def properties(self, path):
        """Return the names of those that change, or that refer to something which is replaced."""
        first, *later = resources = self._each(path)
        changed = set()
        for name in {name for each in resources for name in each.properties}:
            if any(_value(each, name) != _value(first, name) for each in later):
                changed.add(name)
            if any(self.replaced.intersection(each.paths(name)) for each in resources):
                changed.add(name)
        return changed

    def touches(self, path):
        return path in self.replaced or (path in self.paths and bool(self.properties(path)))

    def may_delete_first(self, path):
        """Return whether a template that was sent consents, and nothing that the step replaces is guarded."""
        sent = self.versions[1:]
        is_guarded = any(version[each].guard for version in sent for each in self.replaced & version.keys())
        return not is_guarded and any(version[path].consents for version in sent if path in version)

    def subnets_of(self, network):
        return {path for subnets in self.subnets for path, each in subnets.items() if each.network == network}

    def _each(self, path):
        return [version[path] for version in self.versions if path in version]

    def _is_replaced(self, path):
        resources = self._each(path)
        type_name, *other_types = {each.type for each in resources}
        if other_types or any(is_below(path, other) for other in self.replaced):
            return True
        if type_name.endswith(".yaml"):
            return False
        if any(each.properties.get("replacement_policy") == "REPLACE_ALWAYS" for each in resources[1:]):
            return not self._is_kept_by_its_group(path, resources[-1])
        return bool(self.properties(path) - rt.IN_PLACE.get(type_name, set()))

    def _is_kept_by_its_group(self, path, port):
        """This is the promise of docs/fixes/keep_group_ports.md. Elsewhere, the policy asks for a new port."""
        trunks = [(name, each) for name in self.paths for each in self._each(name) if each.type == rt.TRUNK]
        around = self.subnets_of(port.path("network")) | {name for name, each in trunks if path in each.paths()}
        is_unchanged = not self.properties(path) and not around & self.replaced
        return port.is_in_a_group and is_unchanged and self._stays_with_its_server(path)

    def _stays_with_its_server(self, port):
        """Only a Nova server that is replaced under the same name, and in the same stack, passes its port on."""
        holders = [
            {(name, each.type) for name, each in version.items() if each.type in rt.SERVERS and port in each.paths()}
            for version in self.versions
        ]
        if any(each != holders[0] for each in holders):
            return False
        instances = {name for name, type_name in holders[0] if type_name == rt.INSTANCE}
        stacks = {name.rpartition("/")[0] for name, _ in holders[0]}
        return not stacks & self.replaced and not any(map(self.touches, instances))


def _value(resource, name):
    spellings = [ref.spelling for ref in resource.refs(name)] if (resource.type, name) in rt.AS_TEXT else None
    return resource.properties.get(name), spellings
