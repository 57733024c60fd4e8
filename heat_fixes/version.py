# SPDX-License-Identifier: Apache-2.0
"""Say which build of the package this is."""

from __future__ import annotations

import functools
import importlib.metadata
import json

from heat_fixes import __version__


@functools.lru_cache(maxsize=None)
def commit() -> str | None:
    """Return the commit, which pip records when it installs from a git URL. An engine keeps the one of its start."""
    try:
        source = importlib.metadata.distribution("heat-fixes").read_text("direct_url.json")
    except importlib.metadata.PackageNotFoundError:  # a package build runs the tests from the source
        return None
    return json.loads(source or "{}").get("vcs_info", {}).get("commit_id")


def describe(version: str, commit_id: str | None) -> str:
    return f"{version} (commit {commit_id[:12]})" if commit_id else version


def installed() -> str:
    return describe(__version__, commit())
