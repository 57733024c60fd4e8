# SPDX-License-Identifier: Apache-2.0
"""Security: a software deployment cannot use another project's software config.

Symptom: a user who knows the ID of another project's software config deploys it, and reads it from the metadata.
Cause: Heat stores a deployment's `config_id` without looking it up.
"""

from __future__ import annotations

from typing import Any, Callable

from heat.objects import software_config

from heat_fixes import Effect, Fix, Origin, advisories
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


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("story 2011905", "a lookup of the config", first_release="24.1.2"),
    wrappers={SERVICE + "create_software_deployment": _create, SERVICE + "update_software_deployment": _update},
    requires=["heat.objects.software_config:SoftwareConfig.get_by_id"],
    needed=advisories.takes_any_config,
    security=True,
    findings=scan.FINDINGS,
    risks=[
        "A software deployment cannot use another project's config.",
    ],
)
