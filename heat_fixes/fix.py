# SPDX-License-Identifier: Apache-2.0
"""Describe a fix as data. An entry point in `heat_fixes.fixes` names one `Fix`."""

from __future__ import annotations

import dataclasses
import enum
import types
from typing import TYPE_CHECKING, Any, Callable, Iterable, Mapping, Sequence, Tuple, TypeVar, Union

if TYPE_CHECKING:
    from heat.engine.constraints import Schema
    from oslo_config import cfg


# "module:Class.name". Where releases differ, a tuple of those, of which the first that exists counts.
Path = Union[str, Tuple[str, ...]]
Method = TypeVar("Method", bound=Callable[..., Any])


@dataclasses.dataclass(frozen=True)
class Origin:
    """Where a fix comes from. The last two stay None for as long as upstream has the bug."""

    bug: str
    change: str | None = None
    first_release: str | None = None


class Effect(enum.Enum):
    """The most that a fix may do, from the least."""

    REFRAINS = "only refrains, waits, orders or reports"
    ACCEPTS = "accepts what Heat would refuse"
    WRITES = "writes to the cloud"
    TAKES_OUT = "takes something out of service, with consent"


@dataclasses.dataclass(frozen=True)
class DataKey:
    """A key of a resource's data, and the method of Heat's that has it as a constant."""

    key: str
    spelt_in: str


@dataclasses.dataclass(frozen=True)
class Case:
    """One thing that `scan` can say of a resource.

    :param kind: "damaged", "exposed" or "differs".
    :param advice: What it means, and what to do.
    :param depends: The stack has come to depend on the fix, so `disable` warns.
    :param advice_if_active: Said in place of `advice` where the configuration has the fix active.
    :param before_removal: What to change, while each engine still has the fix, so that its removal does no harm.
    """

    kind: str
    advice: str
    depends: bool = False
    advice_if_active: str | None = None
    before_removal: str | None = None


@dataclasses.dataclass(frozen=True)
class Repair:
    """Which thing in the cloud is damaged, what it has lost, and the words of the command that gives that back."""

    physical_id: str
    lost: Sequence[str] = ()
    command: Sequence[str] = ()


@dataclasses.dataclass(frozen=True)
class Findings:
    """What `scan` reports for a fix.

    :param find: Gets each stack in the database, as a `heatlib.stored_stacks.StoredStack`. It yields a resource's
        name with the name of its case, and a `Repair` if there is one.
    :param data_keys: The keys of resource data that `find` reads. No others are loaded.
    :param find_outside_stacks: Yields a project, a thing of that project's, and the name of its case. It runs even on a
        Heat that does not need the fix, since an older one may have left such things.
    """

    cases: Mapping[str, Case]
    find: Callable[[Any], Iterable[tuple[str, str] | tuple[str, str, Repair]]] = lambda stack: ()
    data_keys: Sequence[str] = ()
    find_outside_stacks: Callable[[], Iterable[tuple[str, str, str]]] = lambda: ()


@dataclasses.dataclass(frozen=True)
class Fix:
    """A repair of Heat. The entry point's name is the name of the fix and of its switch.

    Where fixes share a method, they are called in the order of their names, unless `runs_before` says otherwise.

    :param summary: Its first paragraph goes into the sample config. `heat-fixes changes --details` prints that,
        with what a later line says after "Symptom:".
    :param mixins: A mixin for each resource type. Each of its methods must exist in the stock class, and be called
        alike, or the fix is unsupported.
    :param adds: The methods of the mixins that the stock classes need not have.
    :param wrappers: For code that no registered type reaches: a function for each path in Heat's core. It gets the
        original function, and then what that takes: `self` for a method or a property, `cls` for a class method.
    :param requires: All else that it uses in Heat: paths, data keys, and modules, which stand for their `REQUIRES`.
        The modules of this package that its code imports count by themselves.
    :param needed: Whether this Heat still has the bug. It is asked first, before any fix is installed.
    :param default: The switch's default.
    :param convergence_only: It leaves the legacy engine's stacks alone, which `status` points out.
    :param probes: Where `heat-fixes verify` finds the list of probes, as "module:name". This package's own fixes have
        theirs in probe.py.
    :param origin: The bug, and upstream's fix for it.
    :param schemas: For each type, a function for each path of a property, such as "networks.*.port". It gets a copy
        of that property's schema, or None for a new one, and returns the schema to use.
    :param optional_types: The types that some releases lack. Any other that is lacking is reported.
    :param needs: Other fixes, without which this one does not load, unless this Heat has no need of them.
    :param borrows: For each fix whose logic this one runs whatever that fix's switch says: what it runs, and when.
    :param findings: What `scan` reports.
    :param security: It fails closed: its guard refuses the request, and `status` fails if it is needed and not active.
    :param options: Its settings in [heat_fixes] besides the switch, each named like the switch with a suffix.
    :param runs_before: Other fixes that override or wrap one of its methods. Heat calls this one, which calls theirs.
    :param changes: A sentence for each way in which a stack that works on stock Heat gets something else.
    :param risks: Those of the changes that can cost a tenant something. They are listed first, and not in `changes`.
    :param effect: The most that it may do.
    :param engine_wide: It changes something that an engine shares among stacks, so `projects` does not limit it.
    """

    summary: str
    mixins: Mapping[str, type] = dataclasses.field(default_factory=dict)
    adds: Sequence[str] = ()
    wrappers: Mapping[Any, Callable[..., Any]] = dataclasses.field(default_factory=dict)
    requires: Sequence[Path | DataKey | types.ModuleType] = ()
    needed: Callable[[], bool] = lambda: True
    default: bool = True
    convergence_only: bool = False
    probes: str | None = None
    origin: Origin | None = None
    schemas: Mapping[str, Mapping[str, Callable[[Schema], Schema]]] = dataclasses.field(default_factory=dict)
    optional_types: Sequence[str] = ()
    needs: Sequence[str] = ()
    borrows: Mapping[str, str] = dataclasses.field(default_factory=dict)
    findings: Findings | None = None
    security: bool = False
    options: Sequence[cfg.Opt] = ()
    runs_before: Sequence[str] = ()
    changes: Sequence[str] = ()
    risks: Sequence[str] = ()
    effect: Effect | None = None
    engine_wide: bool = False

    @property
    def headline(self) -> str:
        return " ".join(str(self.summary).partition("\n\n")[0].split())

    @property
    def types(self) -> list[str]:
        return sorted({*self.mixins, *self.schemas})


def passive(hook: Method) -> Method:
    """Mark an override or a wrapper of an update hook that gives an unchanged resource nothing to do.

    Without the mark, a resource with this hook is never left out of an update for speed.
    """
    vars(hook)["is_passive"] = True
    return hook
