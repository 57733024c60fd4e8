# SPDX-License-Identifier: Apache-2.0
"""Decide which changes a volume needs, and in what order."""

from __future__ import annotations

from typing import Any, Mapping

from heat.common import exception
from oslo_utils import strutils

from heat_fixes.heatlib import volumes

LABELS = ("name", "description", "metadata")
ONLY_WHEN_DETACHED = {"backup_id", "read_only"}


def as_properties(volume: Mapping[str, Any]) -> dict[str, Any]:
    """Return what going back can restore. Cinder shows two keys of its own among the metadata."""
    metadata = {key: value for key, value in volume["metadata"].items() if key not in ("attached_mode", "readonly")}
    is_read_only = strutils.bool_from_string(volume["metadata"].get("readonly"))
    return {
        "name": volume["name"],
        "description": volume["description"],
        "metadata": metadata,
        "read_only": is_read_only,
    }


def plan(changes: Mapping[str, Any], volume: Mapping[str, Any], has_the_type: bool) -> list[dict[str, Any]]:
    """Return a `prop_diff` for each step. What cannot be undone comes last."""
    size = changes.get("size") or volume["size"]
    if size < volume["size"]:
        return [{"size": size}]  # Heat refuses that, and so it does before any other step
    if size > volume["size"] and volume["status"] not in volumes.READY:
        raise exception.Error(f"The volume is in {volume['status']}, so it cannot grow. Have its state reset.")

    steps = [{key: changes[key] for key in LABELS if key in changes}]
    if not has_the_type:
        steps.append({"volume_type": changes["volume_type"]})
    is_read_only = strutils.bool_from_string(volume["metadata"].get("readonly"))
    if "read_only" in changes and bool(changes["read_only"]) != is_read_only:
        steps.append({"read_only": not is_read_only})
    if size > volume["size"]:
        steps.append({"size": size})
    if changes.get("backup_id"):
        steps.append({"backup_id": changes["backup_id"]})
    return [step for step in steps if step]
