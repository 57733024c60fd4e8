# SPDX-License-Identifier: Apache-2.0
"""Load the package as an engine with this --config-file would, and print what it changed in Heat without saying so."""

import sys
from unittest import mock

import heat.cmd.engine  # noqa: F401 (selects threads or eventlet, without which the service cannot be imported)
from heat.engine import resources
from oslo_config import cfg

from heat_fixes import loader, opts
from heat_fixes.heatlib import stock
from heat_fixes.patching import compatibility, composition, discovery, signatures


def snapshot():
    """Return each function of Heat's by its holder and name, and each stock type's schema."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("heat.")]
    classes = [value for module in modules for value in vars(module).values() if isinstance(value, type)]
    classes += [base for cls in stock.classes().values() for base in cls.__mro__]
    found = {name: repr({key: dict(each) for key, each in schema_of(cls)}) for name, cls in stock.classes().items()}
    for holder in [*modules, *classes]:
        for name, value in vars(holder).items():
            if isinstance(value, (*signatures.METHOD_KINDS, mock.NonCallableMock)):
                found[holder, name] = value
    return found


def schema_of(cls):
    return cls.properties_schema.items() if isinstance(cls.properties_schema, dict) else ()


def undeclared():
    before, register = {}, opts.register
    with mock.patch.object(
        opts, "register", lambda: (before.update(snapshot()), register())
    ):  # the loader's first step
        registry = resources.global_env()
    installed = [fix for name, fix in discovery.fixes().items() if loader.verdicts[name].is_installed]
    wrapped = {compatibility.locate(compatibility.choose(path)) for fix in installed for path in fix.wrappers}
    wrapped.add(compatibility.locate(loader.LISTENING))
    after = snapshot()
    changed = {key for key in before if after.get(key) != before[key]}
    assert changed & wrapped, "the comparison sees nothing"
    yield from changed - wrapped
    mixins = {mixin for fix in installed for mixin in fix.mixins.values()}
    types = {name for fix in installed for name in fix.types}
    for name, cls in stock.classes().items():
        info = registry.registry._registry
        for part in name.split("::"):
            info = info.get(part, {})
        ours = getattr(info, "value", None)
        if isinstance(ours, type) and issubclass(ours, composition.Composed):
            is_declared = name in types or stock.type_of(cls.support_status.substitute_class or object) in types
            if not is_declared or set(ours.__bases__[:-2]) - mixins:
                yield name


cfg.CONF(sys.argv[1:], project="heat")
for each in undeclared():
    print(each)
