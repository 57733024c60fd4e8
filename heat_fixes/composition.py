"""Make one class for each type, of its mixins over the stock class."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from heat.engine import resource

from heat_fixes import stock


class Composed(resource.Resource):
    stock_class: Any

    @classmethod
    def check_is_substituted(cls, new_res_type: Any) -> bool:
        # Heat compares with the stock successor of a deprecated type, and replaces the resource otherwise.
        return super().check_is_substituted(vars(new_res_type).get("stock_class", new_res_type))


def compose(mixins: Mapping[str, Sequence[type]]) -> dict[str, type]:
    overridden = [stock.classes()[name] for name in mixins]
    predecessors = [name for name, cls in stock.classes().items() if cls.support_status.substitute_class in overridden]
    return {name: _subclass(stock.classes()[name], mixins.get(name, ())) for name in [*mixins, *predecessors]}


def _subclass(cls: type, mixins: Sequence[type]) -> type:
    # Heat prints the name in events and the docstring in `resource type show`.
    namespace = {"__doc__": cls.__doc__, "__module__": __name__, "stock_class": cls}
    return type(cls.__name__, (*mixins, Composed, cls), namespace)
