# SPDX-License-Identifier: Apache-2.0
"""Run the Heats that histories are played on. Each job has its own, since a history may kill its engine."""

import contextlib
import queue
import re
import shutil
import tempfile
import uuid
from pathlib import Path

from tests.cloud.heat import WORK_WATCH, Heat, export_commit, register, running_heat, switched_on, watched_plugin_dirs
from tests.cloud.processes import SITE, CloudError

PLANTED = "heat_fixes_planted"  # the module's name, which starts like that of the fixes' logger


class Pair(contextlib.ExitStack):
    """A Heat with the package and a stock one, on one database. Each starts when it is first asked for."""

    def __init__(self, cloud, commit=None, plant=None, without=None, engines=1):
        super().__init__()
        self.cloud, self.commit, self.plant, self.without, self.engines = cloud, commit, plant, without, engines
        self.is_legacy = Heat(cloud, "heat").is_legacy
        self.database = "h" + uuid.uuid4().hex[:8]
        self.running = {}

    def stock(self):
        if "stock" not in self.running:
            self.running["stock"] = self._start([], {})
        return self.running["stock"]

    def package(self):
        if "package" not in self.running:
            source = Path(self.enter_context(tempfile.TemporaryDirectory(dir=self.cloud.directory)))
            plugins = export_commit(self.commit, source) if self.commit else watched_plugin_dirs()
            name = self.plant and _install(self.plant, source)
            switches = {**switched_on(), **({name: True} if name else {})}
            if self.without:
                switches[self.without] = False
            heat = self._start([plugins], switches, PYTHONPATH=f"{source}:{SITE}")
            if name:
                _check_that_it_is_active(heat, name, self.plant)
            if self.without and f"] {self.without}: " not in heat.log():
                raise CloudError(f"there is no fix called {self.without}. `heat-fixes status` lists them.")
            self.running["package"] = heat
        return self.running["package"]

    def _start(self, plugin_dirs, switches, **variables):
        settings = {"convergence_engine": not self.is_legacy, "plugin_dirs": ",".join([*plugin_dirs, str(WORK_WATCH)])}
        engines = [{"DEFAULT": settings, "heat_fixes": switches}] * self.engines
        heat = running_heat(self.cloud, *engines, database=self.database, NOT_MEASURED=1, **variables)
        return self.enter_context(heat)


def _install(plant, directory):
    """Register a file's FIX under the file's name, and return that."""
    name = re.sub(r"\W", "_", plant.stem)
    shutil.copy(plant, directory / f"{PLANTED}.py")
    register(PLANTED, f"{name} = {PLANTED}:FIX", directory)
    return name


def _check_that_it_is_active(heat, name, plant):
    states = re.findall(rf" heat_fixes \[.*\] {name}: (.*)", heat.log())
    if not states or not states[-1].startswith("active"):
        state = states[-1] if states else "it was not found"
        raise CloudError(f"the engine has not loaded {plant}, which must define FIX, a heat_fixes.Fix: {state}")


class Pairs(contextlib.ExitStack):
    """Lends a pair to each job."""

    def __init__(self, jobs, *arguments):
        super().__init__()
        self.idle = queue.LifoQueue()
        for _ in range(jobs):
            self.idle.put(self.enter_context(Pair(*arguments)))

    @contextlib.contextmanager
    def one(self):
        pair = self.idle.get()
        try:
            yield pair
        finally:
            self.idle.put(pair)
