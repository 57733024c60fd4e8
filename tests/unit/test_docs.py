# SPDX-License-Identifier: Apache-2.0
"""The docs keep up with the code. They are read as a package build leaves them."""

import re
import shutil
import sys

import pytest

from heat_fixes.cli.main import COMMANDS
from heat_fixes.patching import discovery
from tests import commands


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    directory, ignore = tmp_path_factory.mktemp("docs"), shutil.ignore_patterns("__pycache__")
    for name in ("docs", "heat_fixes", "packaging", "tests", "tools"):
        shutil.copytree(commands.REPOSITORY / name, directory / name, ignore=ignore)
    for path in [*commands.REPOSITORY.glob("*.md"), commands.REPOSITORY / "LICENSE"]:
        shutil.copy(path, directory)
    assert commands.run(sys.executable, commands.REPOSITORY / "tools/sync_docs.py", directory).returncode == 0
    return [*directory.glob("*.md"), *directory.glob("docs/**/*.md")]


def test_each_command_and_flag_is_in_the_man_page():
    man_page = (commands.REPOSITORY / "docs/heat-fixes.1").read_text().replace("\\-", "-")
    assert set(re.findall(r"\.TP\n\.BR? ([a-z][a-z-]+)", man_page)) == set(COMMANDS)
    flags = re.findall(r'"(--[a-z-]+)"', (commands.REPOSITORY / "heat_fixes/cli/main.py").read_text())
    assert [flag for flag in flags if flag not in man_page] == []


def test_links_lead_somewhere(pages):
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):]+)\)", page.read_text())]
    assert len(links) > 20
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), (page, link)
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-").replace("'", "") for heading in headings], (page, link)


def test_outside_its_own_pages_a_fix_is_named_only_in_rows_and_items_that_link_to_them(pages):
    """Those are what the build removes with the fix. In an example, it renames one of the first three."""
    first_three = re.compile("group_template_version|keep_group_ports|same_stack_names", re.IGNORECASE)
    for page in pages:
        text = re.sub(
            r"(?ms)^```.*?^```|^    [^\n]*", lambda example: first_three.sub("", example[0]), page.read_text()
        )
        for block in re.split(r"\n(?=\n|\|| *- )", text):
            for name in discovery.installed():
                if name in block.lower() and name not in page.name:
                    assert re.match(r"\|| *- ", block) and re.search(rf"{name}\w*\.md", block), (page.name, name, block)
