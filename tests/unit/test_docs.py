"""The docs keep up with the code."""

import re
import sys

from heat_fixes import discovery
from heat_fixes.cli.main import COMMANDS
from tests import commands

DOCS = commands.REPOSITORY / "docs"


def settings(text):
    return re.sub(r"[#\s]+", " ", text).strip()


def test_the_option_reference_is_the_generators_output():
    result = commands.run(sys.executable, "-m", "oslo_config.generator", "--namespace", "heat_fixes")
    assert "#fast_resize = false" in result.stdout
    assert settings(result.stdout) == settings((DOCS / "heat_fixes.conf.sample").read_text())


def test_each_fix_has_a_page_and_each_command_is_in_the_man_page():
    assert {page.stem for page in DOCS.glob("fixes/*.md")} == set(discovery.installed())
    man_page = (DOCS / "heat-fixes.1").read_text().replace("\\-", "-")
    assert set(re.findall(r"\.TP\n\.BR? ([a-z-]+)", man_page)) == set(COMMANDS)


def test_links_lead_somewhere():
    pages = [commands.REPOSITORY / "README.md", *DOCS.rglob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):]+)\)", page.read_text())]
    assert len(links) > 20
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), (page, link)
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page, link)
