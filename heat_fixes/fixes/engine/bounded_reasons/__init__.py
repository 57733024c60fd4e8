# SPDX-License-Identifier: Apache-2.0
"""On MariaDB or MySQL, a long error message does not lock a resource or a stack for good.

Symptom: on MariaDB or MySQL, a stack stays IN_PROGRESS and cannot be deleted. The log has "Data too long for column".
Cause: the write that stores the reason also releases the lock, and the column holds 65,535 bytes.
"""

from __future__ import annotations

from typing import Any, Callable, Mapping

from oslo_config import cfg

from heat_fixes import Effect, Fix, Origin, stand_ins
from heat_fixes.heatlib import compat

LIMIT_IN_BYTES = 65535


def _bounded(values: Mapping[str, Any]) -> Mapping[str, Any]:
    encoded = str(values.get("status_reason")).encode(errors="replace")
    if len(encoded) <= LIMIT_IN_BYTES:
        return values
    return {**values, "status_reason": encoded[:LIMIT_IN_BYTES].decode(errors="ignore")}


def _update(original: Callable[..., Any], context: Any, row_id: Any, values: Any, *args: Any, **kwargs: Any) -> Any:
    return original(context, row_id, _bounded(values), *args, **kwargs)


def _update_and_unlock(original: Callable[..., Any], context: Any, stack_id: str, engine_id: str, values: Any) -> Any:
    return original(context, stack_id, engine_id, _bounded(values))


def _path(name: str) -> tuple[str, str]:
    return f"heat.db.api:{name}", f"heat.db.sqlalchemy.api:{name}"


def _writes_any_length() -> bool:
    if not (cfg.CONF.database.connection or "").startswith(("mysql", "mariadb")):
        return False
    values = {"status_reason": "x" * (LIMIT_IN_BYTES + 1)}
    with stand_ins.context_without_database() as context:
        query = context.session.query()
        query.filter.return_value = query.filter_by.return_value = query
        query.update.return_value = 1
        compat.db_api.resource_update(context, 1, dict(values), None)
        if not cfg.CONF.convergence_engine:  # upstream's fix leaves out the write that ends a legacy stack's operation
            compat.db_api.persist_state_and_release_lock(context, "stack", "engine", dict(values))
    return any(len(call.args[0]["status_reason"]) > LIMIT_IN_BYTES for call in query.update.call_args_list)


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    engine_wide=True,
    origin=Origin("story 2011188", "251b2aa92", first_release="26.0.0"),
    wrappers={
        _path("resource_update"): _update,
        _path("resource_update_and_save"): _update,
        _path("stack_update"): _update,
        _path("persist_state_and_release_lock"): _update_and_unlock,
    },
    needed=_writes_any_length,
)
