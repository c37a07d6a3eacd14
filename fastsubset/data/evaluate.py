"""The values of a formula's variables in a table."""

from __future__ import annotations

import math
from contextlib import suppress
from datetime import date
from functools import reduce
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from .arguments import State
from .coding import named_part, term_matrix
from .dates import DAY, Dates
from .functions import FACTOR_MAKERS, FUNCTIONS, STATEFUL
from .parser import OTHER_CONTRASTS, advice
from .syntax import DOT, Call, Column, Expr, Literal, calls_in, names_in, quote_contrasts, spell
from .table import Table
from .text import plain_numbers
from .values import Factor, Value, as_numbers, may_be_text

Learnt = dict[Expr, Any]  # a stateful call's state; for a column, whether it was text or a factor
_UNIT = "unit of"  # wraps a column of dates, as the key of its unit; no function has this name
CONSTANTS = {
    "T": True,
    "F": False,
    "True": True,
    "False": False,
    "pi": math.pi,
    "np.pi": math.pi,
    "NA": math.nan,
    "Inf": math.inf,
}  # unless a column has the name
_TWO_CLASSES = ' For two classes, use glm or family="binomial".'


class Evaluator:
    """Evaluates expressions on training data, or on new data when given what training taught."""

    def __init__(self, table: Table, learnt: Learnt | None = None, refuse_unseen: bool = False) -> None:
        self.table, self.refuse_unseen = table, refuse_unseen
        self.replaying = learnt is not None
        self.learnt: Learnt = {} if learnt is None else learnt

    def __call__(self, variable: Expr) -> Value:
        """A variable's value in every row."""
        if isinstance(variable, str):
            return self._column(variable)
        with np.errstate(all="ignore"):  # the caller reports what is not finite, with its variable's name
            value = self._evaluate(variable)
        self._refuse_mixed_units(variable)
        rows = value.codes if isinstance(value, Factor) else value
        if not isinstance(rows, np.ndarray) or rows.shape[:1] != (len(self.table),):
            raise InputError(f"{spell(variable)} does not give one value for each row of the data.")
        return value  # type: ignore[no-any-return]

    def state(self, call: Call) -> State:
        """What a call has learnt from the training data, or where it is to put that."""
        state: State = self.learnt.setdefault(call, {})
        return state

    def _column(self, name: str, meant_as_factor: bool = False) -> Value:
        dates = None if meant_as_factor or self.learnt.get(name) else self.table.dates(name)
        if dates is not None and (not self.replaying or Call(_UNIT, (name,)) in self.learnt):
            self.learnt.setdefault(name, False)
            return dates.seconds / self._unit(name, dates)
        value = self.table.column(name, meant_as_factor or self.learnt.get(name, False))
        if not self.replaying:
            is_text = isinstance(value, Factor) and not value.logical
            self.learnt[name] = is_text if not meant_as_factor else self.learnt.get(name, False)
        return value

    def _unit(self, name: str, dates: Dates) -> float:
        """New data is counted in the training data's unit."""
        return float(self.learnt.setdefault(Call(_UNIT, (name,)), dates.unit))

    def _refuse_mixed_units(self, variable: Expr) -> None:
        units = {self.learnt.get(Call(_UNIT, (name,))): name for name in names_in(variable)}
        if 1.0 in units and (written := [c for c in calls_in(variable) if c.function == "as.Date"]):
            units[DAY] = spell(written[0])
        if DAY in units and 1.0 in units:
            raise InputError(
                f"In {spell(variable)}: {units[DAY]!r} counts days, but {units[1.0]!r} has a time of day or a"
                " zone, and so counts seconds. Work this out in the data."
            )

    def _evaluate(self, expr: Expr, meant_as_factor: bool = False) -> Any:
        if isinstance(expr, Literal):
            return expr.value
        if isinstance(expr, str):
            is_column = expr in (self.learnt if self.replaying else self.table)
            if expr in CONSTANTS and not is_column:
                return CONSTANTS[expr]
            return self._column(expr, meant_as_factor)
        if isinstance(expr, Column):
            values = {part.variable: self(part.variable) for part in expr.parts}
            return term_matrix(expr.parts, values, self.refuse_unseen)[:, 0].astype(np.float64)
        return self._call(expr)

    def _call(self, call: Call) -> Any:
        if call == DOT:
            raise InputError("A dot stands for terms, so it cannot be a function's argument or the response.")
        match call:
            case Call("column", (variable, Literal(str(suffix)))):
                if not (state := self.state(call)):
                    state["part"] = named_part(variable, self(variable), suffix)
                return self._evaluate(Column(spell(call), (state["part"],)))
            case Call("column", _):
                raise InputError(f'In {spell(call)}: it takes a variable and a name, as in column(g, "b").')
            case Call("as.Date", _):
                return _written_date(call)
            case Call("as.numeric", (str(column),)) if (numbers := self._written_numbers(column)) is not None:
                return numbers
            case Call("C", (_, str(contrast), *_)) if contrast in OTHER_CONTRASTS:
                raise InputError(f"Formulas have no contrasts {contrast!r}.{advice(contrast)}")
        name = call.function.removeprefix("np.")
        if name not in FUNCTIONS:
            last = name.rpartition(".")[2]
            hint = f" Use {last}()." if last in FUNCTIONS else advice(call.function)
            raise InputError(f"Formulas have no function {call.function!r}, used in {spell(call)}.{hint}")
        wants_factor = name in FACTOR_MAKERS or name == "relevel"
        arguments, keywords = [], {}
        for argument in quote_contrasts(call).args:
            match argument:
                case Call("=", (str(keyword), value)):
                    keywords[keyword] = self._evaluate(value, wants_factor)
                case _:
                    arguments.append(self._evaluate(argument, wants_factor))
        if name in STATEFUL:
            keywords["state"] = self.state(call)
        try:
            return FUNCTIONS[name](*arguments, **keywords)
        except InputError as error:
            raise InputError(f"In {spell(call)}: {error}") from None
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"In {spell(call)}: these are not arguments that it takes.") from error

    def _written_numbers(self, name: str) -> Floats | None:
        """A column of text that is all numbers, even if some look like codes."""
        if name not in self.table.others or not may_be_text(self.table.others[name]):
            return None
        text = self.table.column(name, meant_as_factor=True)
        if not isinstance(text, Factor) or (numbers := plain_numbers(text.levels)) is None:
            return None
        return np.append(numbers, np.nan)[text.codes]

    def response(self, variable: Expr, binary: bool) -> Value:
        """One numeric column or, for a binary model, perhaps a factor."""
        value = self(variable)
        if binary and isinstance(value, Factor) and not value.logical:
            return value
        return _one_column(value, f"The response {spell(variable)!r}", _TWO_CLASSES)

    def total_offset(self, offsets: tuple[Expr, ...]) -> Floats | None:
        """The sum of a formula's offsets."""
        each = [_one_column(self(offset), f"The offset {spell(offset)!r}") for offset in offsets]
        return reduce(np.add, each) if each else None


def _written_date(call: Call) -> float:
    """In days since the start of 1970."""
    match call.args:
        case (Literal(str(text)),):
            with suppress(ValueError):
                return float((date.fromisoformat(text) - date(1970, 1, 1)).days)
    raise InputError(
        f'In {spell(call)}: it takes one date, as in as.Date("2020-03-01"). Convert a column in the data, as'
        " with pd.to_datetime."
    )


def _one_column(value: Value, what: str, if_two_levels: str = "") -> Floats:
    numbers = as_numbers(value, what, if_two_levels)
    if numbers.ndim > 1:
        raise InputError(f"{what} must be one column.")
    return numbers
