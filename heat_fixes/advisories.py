# SPDX-License-Identifier: Apache-2.0
"""Tell whether this Heat has each security bug. That is known even if the fix is off, or dropped from the build."""

from __future__ import annotations

import contextlib
import importlib.util
from typing import Any, Callable, Sequence
from unittest import mock

from heat.common import exception
from heat.engine import service_software_config
from heat.objects import software_deployment

from heat_fixes import stand_ins


def engine_runs_real_threads() -> bool:
    """eventlet does not switch threads while it parses. To import the engine's module would patch this process."""
    spec: Any = importlib.util.find_spec("heat.cmd.engine")
    return "monkey_patch" not in spec.loader.get_code(spec.name).co_names


def takes_any_config() -> bool:
    service = service_software_config.SoftwareConfigService()
    calls: list[tuple[Any, list[Any]]] = [
        (service.create_software_deployment, ["server", "config", {}, "CREATE", "COMPLETE", "", None]),
        (service.update_software_deployment, ["deployment", "config", None, None, None, None, None, None]),
    ]
    # A Heat that refused the caller's own config too would have failed on the mocks, which proves nothing.
    return any(_is_stored("another", *call) or not _is_stored("own", *call) for call in calls)


def _is_stored(owner: str, method: Callable[..., Any], arguments: Sequence[Any]) -> bool:
    """Each query finds one row. As a deployment, the caller may see it; as a config, only if it is the owner."""
    row = mock.MagicMock(tenant=owner, stack_user_project_id="own")
    query = mock.MagicMock()
    query.filter_by.return_value = query.options.return_value = query
    query.get.return_value = query.first.return_value = row
    with stand_ins.context_without_database(is_admin=False, tenant_id="own", project_id="own") as context:
        context.session.get.return_value, context.session.query.return_value = row, query
        # Heat makes an object of the row once it is stored, and the call need not go on from there.
        with mock.patch.object(software_deployment.SoftwareDeployment, "_from_db_object", side_effect=StopIteration):
            with contextlib.suppress(exception.NotFound):
                return stand_ins.raises(StopIteration, method, context, *arguments)
    return False


NEEDED = {"isolated_requests": engine_runs_real_threads, "own_configs_only": takes_any_config}


def is_needed(name: str) -> bool:
    """Return whether a name is that of a security fix of this package, and this Heat has its bug."""
    try:
        return name in NEEDED and NEEDED[name]()
    except Exception:  # the bug counts as present unless it is shown to be gone
        return True
