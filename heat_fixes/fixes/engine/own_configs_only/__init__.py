# SPDX-License-Identifier: Apache-2.0
"""Security: a software deployment cannot use another project's software config.

Symptom: a user who knows the ID of another project's software config deploys it, and reads it from the metadata.
Cause: Heat stores a deployment's `config_id` without looking it up.
"""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Sequence
from unittest import mock

from heat.common import exception
from heat.engine import service_software_config
from heat.objects import software_config, software_deployment

from heat_fixes import Fix, Origin, stand_ins
from heat_fixes.fixes.engine.own_configs_only import scan
from heat_fixes.heatlib.classes import RequestContext

SERVICE = "heat.engine.service_software_config:SoftwareConfigService."


def _create(
    original: Callable[..., Any],
    service: Any,
    cnxt: RequestContext,
    server_id: str,
    config_id: str,
    *args: Any,
    **kwargs: Any,
) -> Any:
    _require_readable(cnxt, config_id)
    return original(service, cnxt, server_id, config_id, *args, **kwargs)


def _update(
    original: Callable[..., Any],
    service: Any,
    cnxt: RequestContext,
    deployment_id: str,
    config_id: str,
    *args: Any,
    **kwargs: Any,
) -> Any:
    _require_readable(cnxt, config_id)
    return original(service, cnxt, deployment_id, config_id, *args, **kwargs)


def _require_readable(context: RequestContext, config_id: str | None) -> None:
    """This has no guard: any error refuses the request. Another project's config is NotFound, like a missing one."""
    if config_id:
        software_config.SoftwareConfig.get_by_id(context, config_id)


def _takes_any_config() -> bool:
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


FIX = Fix(
    __doc__,
    origin=Origin("story 2011905", "a lookup of the config", first_release="24.1.2"),
    wrappers={SERVICE + "create_software_deployment": _create, SERVICE + "update_software_deployment": _update},
    requires=["heat.objects.software_config:SoftwareConfig.get_by_id"],
    needed=_takes_any_config,
    security=True,
    findings=scan.FINDINGS,
    changes=[
        "A software deployment cannot use another project's config.",
    ],
)
