# SPDX-License-Identifier: Apache-2.0
"""heat-fixes verify on a cloud that cannot run its probes: the cause is named, and no fix is blamed."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from heat_fixes.probes import Sandbox
from heat_fixes.probes.sandbox import call
from tests import commands
from tests.cloud import faults
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.cloud.heat import register, with_package
from tests.functional import support as s

pytestmark = pytest.mark.needs("keep_group_ports")


def verify(variables, *options):
    return commands.heat_fixes("verify", "keep_group_ports", "--json", *options, **variables)


def first_probe(result):
    probe = json.loads(result.stdout)["probes"][0]
    return result.returncode, probe["result"], probe["detail"]


def test_strict_passes_once_nothing_is_skipped_and_real_servers_keep_their_ports(heat):
    result = verify(heat.variables("admin"), "--strict", "--image", IMAGE, "--flavor", FLAVOR)
    assert first_probe(result) == (0, "holds", "all 3 old servers kept their ports")


def test_an_application_credential(cloud, heat, alone):
    body = {"application_credential": {"name": Sandbox.unique("credential")}}
    made = call(alone.connection.identity, "POST", f"/users/{alone.access.user_id}/application_credentials", body)
    variables = {
        "OS_AUTH_TYPE": "v3applicationcredential",
        "OS_AUTH_URL": cloud.credentials()["auth_url"],
        "OS_APPLICATION_CREDENTIAL_ID": made["application_credential"]["id"],
        "OS_APPLICATION_CREDENTIAL_SECRET": made["application_credential"]["secret"],
        "OS_ORCHESTRATION_SERVICE_TYPE": heat.service_type,
    }
    result = verify(variables)
    assert result.returncode == 2 and "application credential" in commands.error_line(result)


def test_a_full_quota(own_heat):
    heat, _ = own_heat(with_package({"max_resources_per_stack": 2}))
    code, result, detail = first_probe(verify(heat.variables("demo")))
    assert (code, result) == (2, "error") and detail.startswith("a quota is full")


def test_a_service_that_fails(cloud, heat, alone):
    def first_port():
        ports = [each for each in alone.neutron("GET", "/ports")["ports"] if not each["device_owner"]]
        return ports and ports[0]["id"]

    # Only this project's port is refused, since other tests share the cloud.
    with ThreadPoolExecutor() as pool:
        running = pool.submit(verify, heat.variables(alone.access.username))
        s.eventually(first_port)
        with faults.failing(cloud, f"neutron GET .*/ports/{first_port()}$"):
            code, result, detail = first_probe(running.result())
    assert (code, result) == (2, "error") and detail.startswith("a service")


def test_an_image_that_does_not_exist(heat):
    result = verify(heat.variables("demo"), "--image", "nonexistent", "--flavor", FLAVOR)
    assert result.returncode == 2 and "Check --image" in commands.error_line(result)


def test_the_timeout_stops_the_probes_and_leaves_nothing(heat, alone):
    result = commands.heat_fixes("verify", "--timeout", "8", **heat.variables(alone.access.username))
    assert result.returncode == 2 and "--timeout" in result.stdout + result.stderr
    # Heat lists a deleted stack until it has deleted the stack's trust too.
    assert {each["stack_status"] for each in alone.heat("GET", "/stacks")["stacks"]} <= {"DELETE_COMPLETE"}
    s.eventually(lambda: not alone.heat("GET", "/stacks")["stacks"])


@pytest.mark.quick
@pytest.mark.needs("fast_templates")
def test_stock_heat_is_not_said_to_have_a_fix_that_only_saves_time(stock_heat):
    result = commands.heat_fixes("verify", "fast_templates", "--strict", "--json", **stock_heat.variables("demo"))
    assert first_probe(result)[:2] == (0, "unproven") and "cannot tell whether its fix is loaded" in result.stderr


@pytest.mark.quick
@pytest.mark.needs("exact_groups")
def test_a_probe_whose_service_the_cloud_lacks_is_skipped_and_passes_strict(heat, tmp_path):
    (tmp_path / "shares.py").write_text(
        "from heat_fixes import Fix, probes\n"
        "PROBES = [probes.Probe('share', str, needs_services=['shared-file-system'])]\n"
        "FIX = Fix('Made up.', probes='shares:PROBES')\n"
    )
    register("shares", "shares = shares:FIX", tmp_path)
    words = ["verify", "shares", "exact_groups", "--strict", "--json"]
    result = commands.heat_fixes(*words, PYTHONPATH=tmp_path, **heat.variables("demo"))
    assert result.returncode == 0 and "the catalog has no shared-file-system service" in result.stdout


@pytest.mark.convergence
@pytest.mark.needs("group_template_version", "keep_group_ports")
def test_only_a_probe_that_uses_neutron_needs_it(heat):
    without = {**heat.variables("demo"), "OS_NETWORK_ENDPOINT_OVERRIDE": "http://127.0.0.1:1"}
    assert commands.heat_fixes("verify", "--strict", "group_template_version", **without).returncode == 0
    assert "cannot use Neutron" in commands.error_line(commands.heat_fixes("verify", "keep_group_ports", **without))
