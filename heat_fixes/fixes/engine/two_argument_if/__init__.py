# SPDX-License-Identifier: Apache-2.0
"""An `if` with two arguments can be false in a resource.

Symptom: a TypeError about 'ellipsis' fails the stack.
Cause: Heat stands Ellipsis in for the missing argument, and then cannot copy the resource's definition. The legacy
engine also stores that copy, and JSON has no Ellipsis.
"""

import copy
from typing import Any, Callable

from oslo_config import cfg

from heat_fixes import Effect, Fix, Origin, stand_ins
from heat_fixes.fixes.engine.two_argument_if import scan


def _reduce(original: Callable[..., Any], macro: Any) -> Any:
    if macro.parsed is Ellipsis:
        return type(Ellipsis), ()
    return original(macro)


def _without_omissions(snippet: Any) -> Any:
    if isinstance(snippet, dict):
        return {key: _without_omissions(value) for key, value in snippet.items() if value is not Ellipsis}
    if isinstance(snippet, list):
        return [_without_omissions(item) for item in snippet if item is not Ellipsis]
    return snippet


def _render(original: Callable[..., Any], definition: Any) -> Any:
    rendering = original(definition)
    storable = _without_omissions(rendering)
    return rendering if storable == rendering else storable  # Heat edits its own copy in place


def _definition() -> Any:
    return stand_ins.resource("OS::Heat::Value", value=[{"if": [False, "unused"]}]).t


def _cannot_copy_or_store() -> bool:
    # Some releases already copy the definition when they make the resource.
    if stand_ins.raises(TypeError, lambda: copy.deepcopy(_definition())):
        return True
    # Upstream's fix leaves out the legacy engine.
    return not cfg.CONF.convergence_engine and Ellipsis in _definition().render_hot()["properties"]["value"]


FIX = Fix(
    __doc__,
    effect=Effect.ACCEPTS,
    engine_wide=True,
    origin=Origin("story 2011108", "f7eddbef8", first_release="23.0.0"),
    wrappers={
        "heat.engine.function:Macro.__reduce__": _reduce,
        "heat.engine.rsrc_defn:ResourceDefinition.render_hot": _render,
    },
    requires=["heat.engine.function:Macro.parsed"],
    needed=_cannot_copy_or_store,
    findings=scan.FINDINGS,
)
