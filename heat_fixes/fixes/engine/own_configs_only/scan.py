# SPDX-License-Identifier: Apache-2.0
"""Find the deployments that use another project's config."""

from __future__ import annotations

from typing import Iterator

import sqlalchemy

from heat_fixes import Case, Findings
from heat_fixes.heatlib import compat, database

FOREIGN = Case(
    "exposed",
    "This deployment uses a software config of another project. Unless an admin made it, delete it, and change"
    " the secrets in that config.",
    before_removal="Upgrade Heat to a release that has the fix, or anybody can make another such deployment.",
)


def _find() -> Iterator[tuple[str, str, str]]:
    deployment, config = compat.models.SoftwareDeployment.__table__, compat.models.SoftwareConfig.__table__
    query = sqlalchemy.select(deployment.c.tenant, deployment.c.id).join_from(deployment, config)
    for project, deployment_id in database.fetch(query.where(deployment.c.tenant != config.c.tenant)):
        yield project, f"software deployment {deployment_id}", "foreign"


FINDINGS = Findings({"foreign": FOREIGN}, find_outside_stacks=_find)
