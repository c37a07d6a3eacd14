"""From a verb's arguments to its candidates, and from those to a `Problem`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from ..arrays import Bools, Ints
from ..checks import one_of
from ..core.constraints import Constraints, unpack
from ..core.families import BINOMIAL, Family, read_family
from ..core.qr import QR
from ..core.unreduced import Unreduced, is_wide
from ..data import Design, Schema, build_design, data_pair, missing_note
from ..data.build import coded_on_all_rows, design_of_terms, read_data
from ..data.design import Source
from ..data.matrices import is_sparse, surely_finite
from ..errors import Argument, InputError
from ..models import GeneralizedLinearModel, LinearModel, constraints_of, model_of, qr_of
from ..models.ridge import RidgeModel
from ..search.glm_data import Observations
from ..search.least_squares import check_width
from ..search.problem import Problem, read_options
from .names import CandidateNames
from .rules import Rules, cycle_of

Fitted = LinearModel | GeneralizedLinearModel | RidgeModel

_MOST_WITH_RIDGE = 2048  # columns, for the methods that need the p × p factor
_SPARE_ROWS = 4  # the most that any criterion keeps back from the largest size


def read_problem(arguments: Mapping[str, Any]) -> tuple[Problem, Candidates]:
    """From a verb's arguments, by name."""
    options = read_options(arguments)
    candidates = read_candidates(arguments, options)
    candidates.check_width(options, candidates.design.n)
    return candidates.problem(qr_of(candidates.searched, lazily=candidates.wide), options), candidates


def read_candidates(arguments: Mapping[str, Any], options: Mapping[str, Any]) -> Candidates:
    """A term that is forced out stays a candidate, but is left out of the design, so it costs no rows.

    With a ridge, a large X is only borrowed: see `Candidates.settle`.
    """
    pair = data_pair(arguments["formula"], arguments["data"], arguments["X"], arguments["y"])
    reading = {name: arguments[name] for name in ("weights", "subset", "intercept")}
    family = read_family(arguments["family"])
    reading |= {"borrow": bool(options.get("ridge")), "binary": family == BINOMIAL}
    groups, force_in, force_out = arguments["groups"], arguments["force_in"], arguments["force_out"]
    rules = Rules.of(arguments)
    by_term = one_of(arguments["by"], "by", ("term", "column")) == "term"
    if groups is not None and not by_term:
        raise InputError("groups ties whole terms together, so it cannot go with by='column'.")
    if force_out is None:
        design = build_design(*pair, **reading)
        if groups is None and force_in is None and not rules.given:
            return Candidates(design, by_term, family, options)
        named = (
            CandidateNames.of_terms(design.schema, groups)
            if by_term or design.schema.coded is None  # each term is then a column
            else CandidateNames.of_columns(_columns(design.schema))
        ).require(rules.requires)
        schema = design.schema
        present = np.ones(len(named.constraints.owner), np.bool_)
    elif by_term:
        schema, source = read_data(*pair, **reading)
        named = CandidateNames.of_terms(schema, groups).require(rules.requires)
        present = ~named.forced(force_in, force_out)[1][named.constraints.owner]
        if source.table.borrowed and present.mean() > 0.5 and surely_finite(source.table.numbers):
            design, present = source.design(schema), np.ones_like(present)  # leaving them out would copy X
        else:
            design = design_of_terms(schema, source, present)
    else:
        schema, source = read_data(*pair, **reading)
        design, named, present = _without_columns(schema, source, force_out)
        named.require(rules.requires)
    candidates = Candidates(design, by_term, family, options)
    candidates.follow(named, present, *named.forced(force_in, force_out))
    if rules.given:
        members = named if groups is None else CandidateNames.of_terms(schema, None)
        candidates.obey(rules, named, members, present, options)
    return candidates


def _columns(schema: Schema) -> dict[str, Sequence[str]]:
    """The names of each term's columns."""
    return {term.label: schema.columns[term.columns.start : term.columns.stop] for term in schema.terms}


def _without_columns(schema: Schema, source: Source, force_out: Any) -> tuple[Design, CandidateNames, Bools]:
    """Only a term with all its columns forced out can leave. The rows may then cost the others a level."""
    schema = coded_on_all_rows(schema, source)
    columns = _columns(schema)
    outside = CandidateNames.of_columns(columns).forced(None, force_out)[1]
    kept = np.array([not outside[term.columns].all() for term in schema.terms], np.bool_)
    design = design_of_terms(schema, source, kept)
    columns |= dict(zip(list(compress(columns, kept)), _columns(design.schema).values(), strict=True))
    named, present = (
        CandidateNames.of_columns(columns),
        kept.repeat([len(names) for names in columns.values()]),
    )
    if not (present | named.forced(None, force_out)[1]).all():
        raise InputError(
            "Dropped rows cost a factor a level, which moves the positions in force_out. Give names."
        )
    return design, named, present


class Candidates:
    """A design's terms, its columns, or groups of its terms."""

    def __init__(
        self, design: Design, by_term: bool, family: Family | None, options: Mapping[str, Any]
    ) -> None:
        if family is not None:
            if is_sparse(design.x):
                raise InputError(
                    "A sparse X is for least squares. For this ", Argument("family"), ", give X.toarray()."
                )
            family.check(design.y, design.weights, design.response)
        self.design, self._by_term, self.family = design, by_term, family
        self.missing_note = missing_note(design.missing)
        self.searched = design.standalone() if by_term else design  # whose columns the search sees
        self.p = self.searched.p
        # Whether least squares is better off with the rows than with their QR factor.
        self.wide = (
            family is None
            and design.has_rows
            and is_wide(self.searched.x, options.get("ridge", 0.0), options.get("method", "exhaustive"))
        )
        self.constraints = constraints_of(self.searched) if by_term else Constraints.singles(self.p)
        self._widths = self.constraints.widths  # of the members that the design has
        self._owner: Ints | None = None  # by column: its position in `names`, unless that is its term's

    def follow(self, named: CandidateNames, present: Bools, inside: Bools, outside: Bools) -> None:
        """Take on groups and forced candidates. `present` marks the members that the design has."""
        owner = named.constraints.owner[present].repeat(self._widths)  # by column: its candidate
        places = np.bincount(owner).nonzero()[0]
        needs = named.constraints.needs[~outside[named.constraints.needs[:, 0]]]
        constraints = Constraints.of(places.searchsorted(owner), places.searchsorted(needs), len(places))
        self.names, self.constraints = named.names, constraints.forcing(inside[places], outside[places])
        self._owner = None if present.all() else owner

    def obey(
        self,
        rules: Rules,
        named: CandidateNames,
        members: CandidateNames,
        present: Bools,
        options: Mapping[str, Any],
    ) -> None:
        """After `follow`: take on the rules between terms."""
        member, ridge = np.flatnonzero(present).repeat(self._widths), "ridge" in options
        self._owner = named.constraints.owner[member]
        constraints = self.constraints.without_cycles()
        if ridge and constraints is not self.constraints:
            raise InputError(
                *cycle_of(self.constraints, named, self._owner),
                ", so they enter as one. Say with groups that the ",
                Argument("ridge"),
                " is to shrink them as one.",
            )
        if (beyond := [name for name in rules.given if name != "requires"]) and ridge:
            if self.p > _MOST_WITH_RIDGE:
                raise InputError(
                    "With a ridge, ", Argument(beyond[0]), f" takes at most {_MOST_WITH_RIDGE:,} columns."
                )
            self.wide = is_sparse(self.searched.x)
        self.constraints = rules.impose(constraints, self.searched, named, members, member)

    @cached_property
    def names(self) -> list[str]:
        return list(self.design.schema.labels if self._by_term else self.design.columns)

    @property
    def response(self) -> str:
        """For a heading."""
        return self.design.response + ("" if self.family is None else f" ({self.family.name})")

    @property
    def forced_names(self) -> list[str]:
        return [self.names[j] for j in np.flatnonzero(self.held(self.constraints.forced_columns))]

    def check_width(self, options: Mapping[str, Any], rows: int) -> None:
        """Before the QR factor is made, refuse a search that is sure to be too wide."""
        method = options.get("method", "exhaustive")
        if "ridge" in options and method in ("backward", "seqrep") and self.p > _MOST_WITH_RIDGE:
            raise InputError(
                "With a ridge, ",
                Argument("method", method),
                f" takes at most {_MOST_WITH_RIDGE:,} columns. Use ",
                Argument("method", "forward"),
                ", or an exact search.",
            )
        if method == "exhaustive" and "ridge" not in options:
            hi = min(rows - _SPARE_ROWS, options.get("nvmax", rows))
            check_width(self.constraints.free_count, hi - len(self.constraints.forced_positions))

    def problem(self, qr: QR, options: Mapping[str, Any]) -> Problem:
        rows, glm = self.searched, None
        if self.family is not None:
            glm = Observations(self.family, rows.x, rows.y, rows.weights, rows.offset, rows.intercept)
        return Problem.of(qr, self.constraints, self.missing_note, glm=glm, **options)

    def settle(self, problems: Sequence[Problem], wanted: Ints | None) -> list[Problem]:
        """Once some problems of all the rows are searched, let go of the caller's X and the engine's copy.

        Of a borrowed X that is wide, only the columns in these packed models are kept. None keeps them all.
        """
        if self.design.borrowed:
            used = None
            if wanted is not None and self.wide:
                used = np.flatnonzero(unpack(np.bitwise_or.reduce(wanted), self.p)).tolist()
            self.design = self.searched = self.design.keeping(used)
        if not isinstance(qr := problems[0].qr, Unreduced):
            return list(problems)
        qr = qr.holding(self.searched.x)
        return [replace(problem, qr=qr) for problem in problems]

    def held(self, columns: Bools) -> Bools:
        """From masks over the columns, on the last axis, to masks over the candidates."""
        if self._owner is None:
            return columns if self.constraints.count == self.p else columns[..., self.constraints.firsts]
        held = np.zeros((*columns.shape[:-1], len(self.names)), np.bool_)
        held[..., self._owner] = columns
        return held

    def design_of(self, held: Bools) -> Design:
        """From a mask over the columns. Its factors are coded as R codes that model."""
        if not self._by_term:
            return self.design.select_columns(np.flatnonzero(held))
        terms = held if self.searched.schema.plain else held[constraints_of(self.searched).firsts]
        return self.design.select(np.flatnonzero(terms))

    def model(self, problem: Problem, held: Bools) -> Fitted:
        """The model of a mask over the columns, fitted as the problem says."""
        columns, design = np.flatnonzero(held), self.design_of(held)
        if not problem.ridge:
            return model_of(design, self.family, selected=True)
        model = LinearModel(design, selected=True)
        return RidgeModel(
            self.searched.select_columns(columns), problem.factor(columns), problem.ridge, model
        )
