# SPDX-License-Identifier: Apache-2.0
"""The guard, scan and verify in a real engine, with made-up fixes."""

import json
import signal
import subprocess

import pytest

from heat_fixes.probes import Sandbox, templates as t
from tests import commands
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.cloud.heat import running_heat, with_package
from tests.cloud.processes import SITE
from tests.functional import support as s
from tests.made_up.made_up_fixes import echo

MADE_UP = commands.REPOSITORY / "tests/made_up"


@pytest.fixture
def made_up(cloud):
    """A Heat with the made-up fixes, where a swallowed error fails no test."""
    settings = with_package({"encrypt_parameters_and_properties": True})
    with running_heat(cloud, settings, PYTHONPATH=f"{SITE}:{MADE_UP}") as heat:
        yield heat


def verify(heat, *argv, user="demo", **variables):
    result = commands.heat_fixes("verify", "--json", *argv, PYTHONPATH=MADE_UP, **heat.variables(user), **variables)
    return result, {probe["probe"]: (probe["result"], probe["detail"]) for probe in json.loads(result.stdout)["probes"]}


@pytest.mark.quick
def test_after_an_error_a_fix_goes_on_as_stock_and_a_security_fix_refuses(made_up):
    sandbox = Sandbox(made_up.connect("demo"))
    assert sandbox.create(echo(4711)).outputs() == {"it": 4711}
    sandbox.create(t.hot(string=t.resource("OS::Heat::RandomString", salt="salt")))
    refused = sandbox.start(t.hot(string=t.resource("OS::Heat::RandomString"))).settle()
    assert refused["stack_status"] == "CREATE_FAILED" and "sentry could not check" in refused["stack_status_reason"]
    assert sandbox.clean_up() == []
    errors = "\n".join(made_up.swallowed_errors())
    assert "going on as stock Heat after AttributeError" in errors and "refusing the request after TypeError" in errors
    assert "has no attribute" not in errors


@pytest.mark.quick
def test_a_probe_that_lacks_something_is_skipped_with_the_reason_and_scan_asks_each_fix(made_up, tmp_path):
    result, probes = verify(made_up, "shout")
    assert result.returncode == 0 and "[7/7]" in result.stderr and "Could not delete" not in result.stderr
    assert {name for name, (outcome, _) in probes.items() if outcome == "holds"} == {"plain", "with trunks"}
    reasons = {
        "as an admin": "admin role",
        "with a server": "--image",
        "as a colleague": "--second-user",
        "as a stranger": "--second-project",
        "with telepathy": "lacks the extension telepathy",
    }
    for name, reason in reasons.items():
        assert probes[name][0] == "skipped" and reason in probes[name][1]

    argv = ["--os-cloud", "demo", "--second-user", "colleague", "--second-project", "stranger"]
    argv += ["--image", IMAGE, "--flavor", FLAVOR, "--strict"]
    clouds = made_up.write_clouds(tmp_path / "clouds.yaml")
    result, probes = verify(made_up, "shout", *argv, OS_CLIENT_CONFIG_FILE=clouds)
    assert result.returncode == 1 and "--strict: 2 probes were skipped" in result.stderr
    assert {name for name, (outcome, _) in probes.items() if outcome != "holds"} == {"as an admin", "with telepathy"}
    assert Sandbox(made_up.connect("stranger")).heat("GET", "/stacks")["stacks"] == []

    def scan(*options):
        return commands.heat_fixes("scan", "--config-file", made_up.config, *options, PYTHONPATH=MADE_UP).stdout

    sandbox = Sandbox(made_up.connect("demo"))
    sandbox.create(echo("quiet"))
    assert scan() == "No stack is concerned.\n"
    stack = sandbox.create(t.hot(inner=t.resource("inner.yaml")), files=t.files(inner=echo("hello")))
    s.eventually(lambda: not s.dump(made_up)["sync_point"])
    before = s.dump(made_up)
    (row,) = json.loads(scan("--json"))["findings"]
    assert (row["stack_name"], row["resource"], row["fix"]) == (stack.name, "inner/value", "shout")
    table = scan()
    assert f"Project {sandbox.access.project_id}" in table and "Get used to silence." in table and "hello" not in table
    assert s.dump(made_up) == before


def test_verify_fails_on_stock_heat_and_leaves_nothing(own_heat):
    heat, sandbox = own_heat({})
    result, probes = verify(heat, "shout")
    assert result.returncode == 1 and probes["plain"] == ("fails", "it said hello")
    assert sandbox.heat("GET", "/stacks")["stacks"] == []


def test_ctrl_c_deletes_the_stacks(made_up):
    sandbox = Sandbox(made_up.connect())
    environment = commands.environment(PYTHONPATH=MADE_UP, **made_up.variables())
    with subprocess.Popen([*commands.HEAT_FIXES, "verify"], env=environment, stderr=subprocess.PIPE, text=True) as run:
        s.eventually(lambda: sandbox.heat("GET", "/stacks")["stacks"])
        run.send_signal(signal.SIGINT)
        errors = run.communicate()[1]
    assert run.returncode == 130 and "Traceback" not in errors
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
