# SPDX-License-Identifier: Apache-2.0
"""Whose config a deployment may use, on Heat's real database."""

import pytest


@pytest.fixture
def projects(bench, carry):
    """Two callers, each with a config, and the service that they call."""
    from heat.common import context
    from heat.engine import service_software_config

    carry("own_configs_only")
    service = service_software_config.SoftwareConfigService()
    callers = [bench.context, context.RequestContext(project_id="another", user_id="user", is_admin=False)]
    configs = [service.create_software_config(each, "script", "name", "true", [], [], {})["id"] for each in callers]
    return service, bench.context, *configs


def test_another_projects_config_is_not_found(projects):
    from heat.common import exception

    service, caller, own, foreign = projects
    rest = {"input_values": {}, "action": "CREATE", "status": "COMPLETE", "status_reason": ""}
    made = service.create_software_deployment(caller, "server", own, stack_user_project_id=None, **rest)
    with pytest.raises(exception.NotFound):
        service.create_software_deployment(caller, server_id="s", config_id=foreign, stack_user_project_id=None, **rest)
    rest.update(deployment_id=made["id"], output_values=None, updated_at=None)
    with pytest.raises(exception.NotFound):
        service.update_software_deployment(caller, config_id=foreign, **rest)
    assert service.update_software_deployment(caller, config_id=None, **rest)["config_id"] == own  # as a signal does


def test_scan_lists_a_deployment_that_has_one_already(projects):
    from heat.objects import software_deployment

    from heat_fixes.cli import findings
    from heat_fixes.heatlib import compat

    _, caller, own, foreign = projects
    values = {"tenant": caller.project_id, "server_id": "server", "config_id": own}
    _, misled = (software_deployment.SoftwareDeployment.create(caller, values).id for _ in range(2))
    table = compat.models.SoftwareDeployment.__table__
    with compat.db_api.get_engine().begin() as connection:
        connection.execute(table.update().where(table.c.id == misled).values(config_id=foreign))
    found = [each.resource for each in findings.outside_stacks() if each.project == caller.project_id]
    assert found == [f"software deployment {misled}"]


def test_its_check_is_satisfied_by_it_and_by_no_heat_that_refuses_everything(carry, monkeypatch):
    from heat.common import exception
    from heat.objects import software_deployment

    fix = carry("own_configs_only")
    monkeypatch.setattr("heat.objects.software_config.SoftwareConfig._from_db_object", lambda *_: None)
    assert not fix.needed()

    def refuse(*_):
        raise exception.NotFound("anything")

    monkeypatch.setattr(software_deployment.SoftwareDeployment, "create", refuse)
    assert fix.needed()
