# SPDX-License-Identifier: Apache-2.0
"""Write and find the copies of the loader file."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Iterable

from heat_fixes.cli.errors import CommandError
from heat_fixes.cli.plugin_dir import PLUGIN_DIR

NAME = "heat_fixes_loader.py"
# Every format of the file starts with these words, and the package's own original does not.
MARK = b"# Written by `heat-fixes enable`"
RESTART = "Restart every heat-engine for this to take effect."


def present(plugin_dirs: Iterable[str]) -> list[Path]:
    """Return each file of the loader's name. Heat loads the first."""
    paths = dict.fromkeys(Path(directory, NAME) for directory in plugin_dirs if directory)
    return [path for path in paths if os.path.isfile(path)]


def is_copy(path: Path) -> bool:
    return _read(path).startswith(MARK) and not path.is_symlink()


def is_loader(path: Path) -> bool:
    return b"from heat_fixes import loader" in _read(path)


def can_write(directory: Path) -> bool:
    nearest = next(each for each in (directory, *directory.parents) if os.path.lexists(each))
    return os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)


def write(directory: Path) -> Path:
    """Write a copy that the engine's user can read, whatever the umask, and that is never seen half written."""
    for missing in [each for each in (*reversed(directory.parents), directory) if not each.exists()]:
        missing.mkdir()
        missing.chmod(0o755)
    with tempfile.TemporaryDirectory(dir=directory, prefix=".") as scratch:
        draft = Path(scratch, NAME)
        draft.write_bytes(MARK + b", format 1.\n" + (PLUGIN_DIR / NAME).read_bytes())
        draft.chmod(0o644)
        return draft.replace(directory / NAME)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise CommandError(f"cannot read {path}: {error.strerror}. Run this as root.") from None
