"""heat-fixes verify, as a user runs it."""

import json
import signal
import subprocess

import pytest

from tests import commands
from tests.cloud.heat import with_package
from tests.functional import support as s


def results(result):
    return [(probe["fix"], probe["result"]) for probe in json.loads(result.stdout)["probes"]]


@pytest.mark.quick
def test_without_the_admin_role_through_clouds_yaml(cloud, heat, tmp_path):
    (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": {"mine": {"auth": cloud.credentials("demo")}}}))
    config = {"OS_CLIENT_CONFIG_FILE": tmp_path / "clouds.yaml"}
    result = commands.heat_fixes(
        "verify", "--os-cloud", "mine", "--json", "same_stack_names", "keep_port_attachment", **config
    )
    assert result.returncode == 0, result.stdout
    assert results(result) == [
        ("keep_port_attachment", "holds"),
        *(("same_stack_names", r) for r in ("holds", "skipped")),
    ]
    assert "admin role" in result.stdout and "[3/3]" in result.stderr and "Could not delete" not in result.stderr


def test_stock_heat_fails_and_nothing_is_left(own_heat):
    heat, sandbox = own_heat({})
    result = commands.heat_fixes("verify", "same_stack_names", "true_dry_run", **heat.variables())
    assert result.returncode == 1
    assert result.stdout.count("| fails ") == 3 and "Unable to find" in result.stdout.replace("\n", "")
    assert sandbox.heat("GET", "/stacks")["stacks"] == []


def test_ctrl_c_deletes_the_stacks(own_heat):
    heat, sandbox = own_heat(with_package())
    options = {"env": commands.environment(**heat.variables()), "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*commands.HEAT_FIXES, "verify"], **options) as verify:
        s.eventually(lambda: sandbox.heat("GET", "/stacks")["stacks"])
        verify.send_signal(signal.SIGINT)
        errors = verify.communicate()[1]
    assert verify.returncode == 130 and "Traceback" not in errors
    assert sandbox.heat("GET", "/stacks")["stacks"] == []


@pytest.mark.parametrize(
    "wrong, message",
    [
        ({"OS_PASSWORD": "wrong"}, "cannot log in"),
        ({"OS_AUTH_URL": "http://127.0.0.1:1/v3"}, "cannot log in"),
        ({"OS_ORCHESTRATION_ENDPOINT_OVERRIDE": "http://127.0.0.1:1/v1/x"}, "cannot use Heat"),
    ],
)
@pytest.mark.quick
def test_a_cloud_that_cannot_be_used_gets_one_line(heat, wrong, message):
    result = commands.heat_fixes("verify", **{**heat.variables(), **wrong})
    assert result.returncode == 2 and message in commands.error_line(result)
