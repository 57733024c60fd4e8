# SPDX-License-Identifier: Apache-2.0
"""An operator's machine in a temporary directory."""

import json
import sys

from heat_fixes.cli.plugin_dir import PLUGIN_DIR
from tests import commands

# What heat-engine does with its plugins when it starts, including the listing of its options.
START_ENGINE = """
import heat.cmd.engine, logging, sys
from oslo_config import cfg
from heat.engine import resources
logging.basicConfig(level=logging.INFO, stream=sys.stdout, format="%(levelname)s %(name)s %(message)s")
cfg.CONF(sys.argv[1:], project="heat")
registry = resources.global_env()
cfg.CONF.log_opt_values(logging.getLogger("options"), logging.DEBUG)
"""
PRELUDE = """
from heat_fixes import DataKey, Fix, Origin, stand_ins
VALUE, STRING, STACK = "OS::Heat::Value", "OS::Heat::RandomString", "heat.engine.stack:Stack."
def mixin(**attributes): return type("Mixin", (), attributes)
def passing(original, *args, **kwargs): return original(*args, **kwargs)
"""


class Site:
    def __init__(self, root):
        self.config, self.plugins, self.environments = root / "heat.conf", root / "plugins", root / "environment.d"
        self.packages = root / "packages"
        self.path = f"{self.packages}:{commands.REPOSITORY / 'tests/made_up'}"
        for directory in (self.plugins, self.environments, self.packages):
            directory.mkdir()
        self.configure()

    def configure(self, more="", enabled=True):
        dirs = f"{self.plugins},{PLUGIN_DIR}" if enabled else self.plugins
        self.config.write_text(f"[DEFAULT]\nplugin_dirs = {dirs}\nenvironment_dir = {self.environments}\n{more}\n")

    def add_fix(self, name, source):
        """Install a package that registers a fix."""
        (self.packages / f"{name}.py").write_text(source)
        info = self.packages / f"{name}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[heat_fixes.fixes]\n{name} = {name}:FIX\n")

    def add_fixes(self, **arguments):
        """Install fixes, each given as the arguments of its Fix, which may use all that `PRELUDE` defines."""
        for name, text in arguments.items():
            self.add_fix(name, f"{PRELUDE}\nFIX = Fix('Made up.', {text})")

    def run(self, command, *options):
        return commands.heat_fixes(command, "--config-file", self.config, *options, PYTHONPATH=self.path)

    def status(self):
        """Return the exit code, and each check's result and details."""
        result = self.run("status", "--json")
        checks = json.loads(result.stdout)["checks"]
        return result.returncode, {check["check"]: (check["result"], check["details"]) for check in checks}

    def start_engine(self, then=""):
        """Return the package's log lines, and the lines that `then` prints after a >."""
        argv = [sys.executable, "-c", START_ENGINE + then, "--config-file", self.config]
        result = commands.run(*argv, PYTHONPATH=self.path)
        assert result.returncode == 0, result.stderr
        return "\n".join(line for line in result.stdout.splitlines() if " heat_fixes " in line or line.startswith(">"))
