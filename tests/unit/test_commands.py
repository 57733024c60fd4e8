# SPDX-License-Identifier: Apache-2.0
"""The commands that read heat.conf, and need no cloud."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import heat_fixes
from heat_fixes.patching import discovery
from tests import commands

FORMAT_1 = Path(__file__).with_name("loader_format_1.txt")


def test_plugin_dir_prints_the_directory_of_the_one_loader():
    result = commands.heat_fixes("plugin-dir")
    assert result.stderr == "" and [path.name for path in Path(result.stdout[:-1]).glob("*.py")] == [
        "heat_fixes_loader.py"
    ]


def test_enable_status_disable(site):
    site.configure(enabled=False)
    config, neighbour = site.config.read_bytes(), site.plugins / "other.py"
    neighbour.touch()
    code, checks = site.status()
    assert code == 2 and "heat-fixes enable" in checks["loader"][1] and "once enabled" in checks["shout"][1]

    assert "Restart every heat-engine" in site.run("enable").stdout
    written = (site.plugins / "heat_fixes_loader.py").stat()
    assert (
        site.run("enable").returncode == 0 and (site.plugins / "heat_fixes_loader.py").stat().st_ino == written.st_ino
    )
    code, checks = site.status()
    assert code == 0 and "`heat-fixes engines` speaks" in checks["loader"][1]
    assert set(checks) == {"loader", "shout", "sentry", *discovery.installed()}

    first, second = site.run("disable"), site.run("disable")
    assert (first.returncode, second.returncode, second.stderr) == (0, 0, "")
    warning = commands.error_line(first)
    assert "the stacks were not looked at" in warning and "[database] connection" in warning
    assert list(site.plugins.iterdir()) == [neighbour] and site.config.read_bytes() == config


def test_enable_makes_a_directory_that_the_engine_can_read(site):
    site.config.write_text(f"[DEFAULT]\nplugin_dirs = {site.config}/impossible,{site.plugins}/new/deep\n")
    umask = os.umask(0o077)
    try:
        assert site.run("enable").returncode == 0
    finally:
        os.umask(umask)
    assert [path.stat().st_mode & 0o777 for path in sorted(site.plugins.rglob("*"))] == [0o755, 0o755, 0o644]


def test_enable_prints_a_line_that_works_if_it_cannot_write(site):
    site.config.write_text(f"[DEFAULT]\nplugin_dirs = {site.config}/impossible\n")
    result = site.run("enable")
    assert result.returncode == 2 and "can be written" in commands.error_line(result)
    assert result.stdout.startswith(f"plugin_dirs = {site.config}/impossible,")
    site.config.write_text("[DEFAULT]\n" + result.stdout)
    assert site.status()[0] == 0


def test_files_that_enable_did_not_write_are_left_alone(site):
    result = site.run("disable")  # plugin_dirs names the package's own directory
    assert result.returncode == 2 and "did not write" in commands.error_line(result) and site.status()[0] == 0

    site.configure(enabled=False)
    stranger = site.plugins / "heat_fixes_loader.py"
    stranger.write_text("# mine")
    assert [site.run(command).returncode for command in ("enable", "disable", "status")] == [2, 0, 2]
    assert stranger.read_text() == "# mine"


def test_a_loader_file_of_format_1_still_works(site):
    site.configure(enabled=False)
    shutil.copy(FORMAT_1, site.plugins / "heat_fixes_loader.py")
    assert site.status()[0] == 0
    assert site.run("disable").returncode == 0 and not list(site.plugins.iterdir())


def test_heat_conf_as_people_write_it(site, tmp_path):
    site.add_fixes(modern="wrappers={STACK + 'store': passing}, default=False, convergence_only=True")
    lines = ["[DEFAULT]", "plugin_dirs=/overridden", f'plugin_dirs  =  "{site.plugins} , /other"  ', "[heat_fixes]"]
    site.config.write_bytes("\r\n".join([*lines, "shout: 'No'", "modern = off", ""]).encode())
    (tmp_path / "heat.conf.d").mkdir()
    (tmp_path / "heat.conf.d/z.conf").write_text("[DEFAULT]\nconvergence_engine = false\n[heat_fixes]\nmodern = Yes")
    both = ["--config-file", site.config, "--config-dir", tmp_path / "heat.conf.d"]
    assert str(site.plugins) in commands.heat_fixes(*both, "enable").stdout
    table = " ".join(
        commands.heat_fixes("status", "--details", *both, PYTHONPATH=site.path).stdout.replace("|", "").split()
    )
    assert "shout Result: Success Details: switched off" in table
    assert "active; wraps Stack.store in Heat's core; but the legacy engine" in table


def test_heat_conf_is_found_where_the_engine_finds_it(site, tmp_path):
    (tmp_path / ".heat/heat.conf.d").mkdir(parents=True)
    (tmp_path / ".heat/heat.conf").write_text("[DEFAULT]\nplugin_dirs = /proc/overridden")
    (tmp_path / ".heat/heat.conf.d/a.conf").write_text(f"[DEFAULT]\nplugin_dirs = {site.plugins}")
    assert str(site.plugins) in commands.heat_fixes("enable", HOME=tmp_path).stdout


def test_status_fits_two_screens_and_names_every_fix(site):
    table = site.run("status").stdout
    assert len(table.splitlines()) < 60 and f"version {heat_fixes.__version__}" in table
    assert [name for name in discovery.installed() if name not in table] == []


def test_a_misspelt_or_misplaced_switch_is_a_warning_that_says_what_to_do(site):
    site.configure("sentry = false\n[heat_fixes]\nshoot = false\n[Heat-Fixes]\nshout = no\n[heat_api]\nworkers = 1")
    code, checks = site.status()
    assert code == 1 and {name: text for name, (result, text) in checks.items() if result} == {
        "[heat_fixes] shoot": "There is no such switch. Did you mean shout?",
        "[heat-fixes]": "This section is ignored. Call it [heat_fixes].",
        "[DEFAULT] sentry": "It is ignored there. Move it to [heat_fixes].",
    }


def test_a_comment_after_plugin_dirs_is_named_and_makes_no_directory(site):
    site.config.write_text(f"[DEFAULT]\nplugin_dirs = {site.plugins}/new  # the fixes\n")
    code, checks = site.status()
    assert code == 2 and "takes the comment for part of the path" in checks["loader"][1]
    assert "takes the comment" in commands.error_line(site.run("enable")) and not list(site.plugins.iterdir())


@pytest.mark.parametrize(
    "command, code, option", [("status", 255, "convergence_engine"), ("scan", 2, "observe_on_update")]
)
def test_a_bad_value_of_heats_own_gets_one_line_that_names_its_option(site, command, code, option):
    site.configure(f"{option} = hunter2")
    result = site.run(command)
    assert result.returncode == code and f"[DEFAULT] {option} has a value" in commands.error_line(result)
    assert "hunter2" not in result.stderr


def test_a_file_that_may_not_be_read_gets_one_line_that_says_so(site):
    # Root, who may run these tests, can read any file.
    refusing = (
        "import sys; from unittest import mock; from heat_fixes.cli import main;"
        "mock.patch('oslo_config.cfg.ConfigParser.parse', side_effect=PermissionError(13, 'no')).start();"
        "sys.exit(main.main())"
    )
    result = commands.run(sys.executable, "-c", refusing, "enable", "--config-file", site.config)
    assert result.returncode == 2 and f"permission denied for {site.config}" in commands.error_line(result)


def test_scan_creates_no_database(site, tmp_path):
    site.configure(f"[database]\nconnection = sqlite:///{tmp_path}/heat.db")
    assert "no database file" in commands.error_line(site.run("scan")) and not (tmp_path / "heat.db").exists()


def test_status_says_when_another_plugin_would_stop_the_engine(site):
    (site.plugins / "broken.py").write_text("import nonexistent_module")
    code, checks = site.status()
    assert code == 2 and "would not start" in checks["loader"][1]


@pytest.mark.parametrize(
    "command, code, content",
    [
        ("status", 255, None),
        ("engines", 2, None),
        ("changes", 2, None),
        ("enable", 2, b"no section"),
        ("scan", 2, b"[DEFAULT]\nhost = \xff"),
        ("disable", 2, None),
    ],
)
def test_an_unreadable_file_gets_one_line(site, command, code, content):
    site.config.write_bytes(content) if content else site.config.unlink()
    result = site.run(command)
    assert result.returncode == code and "cannot read the configuration" in commands.error_line(result)


@pytest.mark.parametrize(
    "url", ["mysql+pymysql://heat:hunter2@127.0.0.1:1/heat", "nonsense+x://heat:hunter2@127.0.0.1/heat", "heat:hunter2"]
)
def test_an_unusable_database_gets_one_line_without_the_password(site, url):
    site.configure(f"[database]\nconnection = {url}")
    result = site.run("scan")
    assert result.returncode == 2 and "[database] connection" in commands.error_line(result)
    assert "hunter2" not in result.stderr + result.stdout


@pytest.mark.parametrize(
    "argv, message",
    [
        (["nonsense"], "there is no fix"),
        (["--os-cloud", "none"], "cannot log in"),
        ([], "cannot log in"),
        (["--image", "cirros"], "both --image and --flavor"),
    ],
)
def test_verify_without_a_cloud(tmp_path, argv, message):
    result = commands.heat_fixes("verify", *argv, HOME=tmp_path)
    assert result.returncode == 2 and message in commands.error_line(result)


def test_status_fails_if_it_may_not_look_where_heat_conf_is():
    """Root, who may run these tests, can look anywhere, so the command runs as nobody then."""
    as_a_user = (
        "import os, sys, heat.cmd.engine; from heat_fixes.cli import main, status;"
        "os.getuid() or os.setreuid(65534, 0); sys.exit(main.main())"
    )
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o755)
        os.mkdir(f"{home}/.heat", 0o000)
        result = commands.run(sys.executable, "-c", as_a_user, "status", HOME=home)
    assert result.returncode == 255 and f"permission denied for {home}/.heat" in commands.error_line(result)
