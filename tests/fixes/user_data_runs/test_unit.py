# SPDX-License-Identifier: Apache-2.0
"""The runner that a server is sent, run as a guest would."""

import email
import subprocess
import sys
from unittest import mock

import pytest

from heat_fixes.probes import templates as t


@pytest.fixture
def build(carry):
    from heat.engine.clients.os import nova

    carry("user_data_runs")
    plugin = mock.MagicMock()
    plugin.context.clients.client_plugin("heat").get_cfn_metadata_server_url.return_value = "http://heat"
    return lambda *args, **kwargs: nova.NovaClientPlugin.build_userdata(plugin, None, *args, **kwargs)


def test_it_runs_the_script_on_a_python_with_no_other_packages(build, tmp_path):
    script = f"#!/bin/sh\n# import pkg_resources\necho ran > {tmp_path}/result\n"
    parts = {part.get_filename(): part.get_payload() for part in email.message_from_string(build(script)).walk()}
    assert parts["cfn-userdata"] == script
    runner = parts["loguserdata.py"].replace("/var/lib/heat-cfntools", str(tmp_path)).replace("/var/log", str(tmp_path))
    programs = {"cfn-userdata": script, "runner": runner, "python3": f'#!/bin/sh\nexec {sys.executable} -I -S "$@"\n'}
    for name, text in programs.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o700)
    subprocess.run([tmp_path / "runner"], env={"PATH": str(tmp_path)}, check=True, capture_output=True)
    assert (tmp_path / "result").read_text() == "ran\n" and (tmp_path / "provision-finished").exists()


def test_the_other_formats_are_left_alone(build):
    assert build("import pkg_resources", None, "RAW") == "import pkg_resources"
    assert "import pkg_resources" in build("import pkg_resources", user_data_format="SOFTWARE_CONFIG")


def test_scan_lists_only_a_script_in_the_default_format(bench):
    from heat_fixes.fixes.servers import user_data_runs

    cases = {"script": {"user_data": "x"}, "raw": {"user_data": "x", "user_data_format": "RAW"}, "none": {}}
    stack = bench.create(t.hot(**{name: t.server({"flavor": "f"}, **each) for name, each in cases.items()}))
    assert bench.found_by(user_data_runs.FIX, stack) == ["script"]
