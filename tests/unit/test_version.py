# SPDX-License-Identifier: Apache-2.0
"""The version is stated once, and the packages and the changelog follow it."""

import re

import pytest

import heat_fixes
from tests import commands


@pytest.mark.parametrize(
    "path, pattern",
    [
        ("debian/changelog", r"heat-fixes \(([\d.]+)"),
        ("packaging/rpm/python-heat-fixes.spec", r"Version: +(\S+)"),
        ("packaging/rpm/python-heat-fixes.spec", r"> - ([\d.]+)-"),
        ("CHANGELOG.md", r"## (\S+)"),
    ],
)
def test_each_file_has_it_first(path, pattern):
    assert re.search(pattern, (commands.REPOSITORY / path).read_text())[1] == heat_fixes.__version__


def test_the_command_prints_it():
    assert commands.heat_fixes("--version").stdout == f"heat-fixes {heat_fixes.__version__}\n"
