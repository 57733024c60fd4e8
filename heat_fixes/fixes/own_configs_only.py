# SPDX-License-Identifier: Apache-2.0
"""Security: a software deployment can use only a config that its caller may read.

Symptom: a user who knows the ID of another project's software config deploys it, and reads it from the metadata.
Cause: Heat stores a deployment's `config_id` without looking it up.
"""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, Callable, Iterator, Sequence
from unittest import mock

import sqlalchemy
from heat.common import exception
from heat.engine import service_software_config
from heat.objects import software_config, software_deployment

from heat_fixes import Case, Findings, Fix, Origin, compat, stand_ins
from heat_fixes.helpers import database

if TYPE_CHECKING:
    from heat_fixes.heat_classes import RequestContext

SERVICE = "heat.engine.service_software_config:SoftwareConfigService."
FOREIGN = Case(
    "exposed",
    "This deployment uses a software config of another project. Unless an admin made it, delete it, and change the"
    " secrets in that config.",
)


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


def _find_foreign() -> Iterator[tuple[str, str, str]]:
    deployment, config = compat.models.SoftwareDeployment.__table__, compat.models.SoftwareConfig.__table__
    query = sqlalchemy.select(deployment.c.tenant, deployment.c.id).join_from(deployment, config)
    for project, deployment_id in database.fetch(query.where(deployment.c.tenant != config.c.tenant)):
        yield project, f"software deployment {deployment_id}", "foreign"


def _takes_any_config() -> bool:
    service = service_software_config.SoftwareConfigService()
    calls: list[tuple[Any, list[Any]]] = [
        (service.create_software_deployment, ["server", "config", {}, "CREATE", "COMPLETE", "", None]),
        (service.update_software_deployment, ["deployment", "config", None, None, None, None, None, None]),
    ]
    # A Heat that refused the caller's own config too would have stumbled over the stand-ins, which proves nothing.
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
    "Security: a software deployment cannot use another project's software config.",
    origin=Origin("story 2011905", "a lookup of the config", first_release="24.1.2"),
    wrappers={SERVICE + "create_software_deployment": _create, SERVICE + "update_software_deployment": _update},
    requires=["heat.objects.software_config:SoftwareConfig.get_by_id", database],
    needed=_takes_any_config,
    security=True,
    findings=Findings({"foreign": FOREIGN}, find_outside_stacks=_find_foreign),
    probes="heat_fixes.probes.own_configs_only:PROBES",
)
