# SPDX-License-Identifier: Apache-2.0
"""Write the files that some fixes run as one patch, which only adds to Heat's source tree."""

from __future__ import annotations

import dataclasses
import difflib
import textwrap
from typing import Mapping

from heat_fixes import version
from heat_fixes.exporting import cutting, source
from heat_fixes.exporting.reach import Reach
from heat_fixes.fix import Fix
from heat_fixes.heatlib import stock
from heat_fixes.patching import discovery, order

# Heat loads its modules in the order of their names, and the last class for a type wins.
LOADER = '''\
# SPDX-License-Identifier: Apache-2.0
"""Load the fixes in heat.patches. Each has a switch of its name in [heat_fixes]."""

import functools
import logging
import sys
from importlib import util

FIXES = {{
{modules}}}


@functools.lru_cache(maxsize=None)
def resource_mapping():
    # Heat has imported all plugins by now. If the package is among them, it takes the place of this copy.
    if hasattr(sys.modules.get("heat.engine.plugins"), "heat_fixes_loader") and util.find_spec("heat_fixes"):
        return {{}}
    try:
        from heat.patches import built_in
{preparations}
        return built_in.resource_mapping(FIXES)
    except Exception:  # it would stop the engine
        logging.getLogger("heat_fixes").exception("The fixes in heat.patches are not loaded")
        return {{}}
'''
EVENTS = """\
        from heat.patches.fix_log import OBSERVERS
        from heat.patches.heatlib import events

        OBSERVERS.append(events.add)
"""


def text_of(fixes: Mapping[str, Fix]) -> str:
    diffs = [_diff(path, text) for path, text in sorted(files_of(fixes).items())]
    return _header(fixes) + "".join(diffs)


def files_of(fixes: Mapping[str, Fix]) -> dict[str, str]:
    modules = {name: module_of(name) for name in order.outermost_first(fixes)}
    roots = [("heat_fixes.built_in", "resource_mapping"), *((module, "FIX") for module in modules.values())]
    unset = [
        field.name for field in dataclasses.fields(Fix) if not any(getattr(fix, field.name) for fix in fixes.values())
    ]
    reach = Reach(roots, unset)
    has_events = "OBSERVERS" in reach.names["heat_fixes.fix_log"]
    if has_events:
        reach = Reach([*roots, ("heat_fixes.heatlib.events", "add")], unset)
    files = {_new_path(module): cutting.text_of(module, reach) for module in reach.names}
    listed = "".join(f'    "{name}": "{cutting.renamed(module)}",\n' for name, module in modules.items())
    loader = LOADER.format(modules=listed, preparations=EVENTS * has_events)
    return {**files, stock.BUILT_IN.replace(".", "/") + ".py": loader}


def module_of(name: str) -> str:
    return str(discovery.entry_points()[name].value.partition(":")[0])


def _new_path(module: str) -> str:
    inside = source.path_of(module).relative_to(source.ROOT / source.PACKAGE)
    return f"{cutting.NEW_PACKAGE.replace('.', '/')}/{inside.as_posix()}"


def _header(fixes: Mapping[str, Fix]) -> str:
    """The format is Debian's DEP-3."""
    lines = [f"Description: Add {', '.join(fixes)} from heat-fixes"]
    for name, fix in fixes.items():
        lines += textwrap.wrap(f"{name}: {fix.headline}", 79, initial_indent=" ", subsequent_indent=" ")
    lines += [f"Origin: other, heat-fixes {version.installed()}", "Forwarded: no", "---"]
    return "\n".join(lines) + "\n"


def _diff(path: str, text: str) -> str:
    return "".join(difflib.unified_diff([], text.splitlines(keepends=True), "/dev/null", f"b/{path}"))
