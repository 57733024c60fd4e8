"""Install and run the example of docs/backports.md."""

import re
import sys

import pytest

from tests import commands
from tests.cloud.heat import with_package
from tests.cloud.install import uv
from tests.cloud.processes import SITE


@pytest.mark.quick
def test_it_gets_a_switch_composition_a_row_and_a_probe(own_heat, stock_heat, tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    source.mkdir()
    page = (commands.REPOSITORY / "docs/backports.md").read_text()
    for name, content in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", page, re.MULTILINE | re.DOTALL):
        (source / name).write_text(content)
    uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", installed, source)
    heat, _ = own_heat(with_package(), PYTHONPATH=f"{SITE}:{installed}")

    def run(*argv, on=heat):
        return commands.heat_fixes(*argv, PYTHONPATH=installed, **on.variables())

    assert run("verify", "describe_ports", "keep_port_attachment").stdout.count("| holds ") == 2
    assert run("verify", "describe_ports", on=stock_heat).returncode == 1
    row = '"describe_ports", "result": 0, "details": "{}"'
    assert row.format("active on OS::Neutron::Port") in run("status", "--json", "--config-file", heat.config).stdout
    (tmp_path / "off.conf").write_text("[heat_fixes]\ndescribe_ports = false\n")
    both = ["--config-file", heat.config, "--config-file", tmp_path / "off.conf"]
    assert row.format("switched off") in run("status", "--json", *both).stdout
