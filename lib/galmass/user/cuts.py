"""The cuts for which the likelihood must allow: those that were declared, and those that show."""

import ast
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from galmass.errors import InputError, listed
from galmass.gaussian.sample import Cut, Sample
from galmass.user.formulae import Formula
from galmass.user.measurements import Measurements
from galmass.user.table import UserTable

COARSE = 0.05  # a step of rounding matters once it is this share of a column's spread
LINEAR = 0.1  # a sum of the variables stands for a column if it misses by this share of its spread
MOST_ROWS, MOST_COLUMNS = 5000, 300  # are searched for such a sum
#: A sharp edge has this many rows, and 1% of all, within this share of the spread from the end.
EDGE_ROWS, EDGE_WIDTH = 12, 0.25
#: A cut on a mass is one on its logarithm, and the reverse.
FORMS: dict[str, Callable] = {"{}": np.positive, "log10({})": np.log10, "10**{}": lambda x: 10**x}


class Sum(NamedTuple):
    """A sum of variables, which matches a ``form`` of a column to ``miss``."""

    terms: dict[str, float]
    offset: float = 0.0
    miss: float = 0.0
    form: str = "{}"

    def __str__(self) -> str:
        parts = (f"{slope:.3g} {name}".removeprefix("1 ") for name, slope in self.terms.items())
        return " + ".join(parts).replace("+ -1 ", "- ").replace("+ -", "- ")

    def of(self, sample: Sample) -> np.ndarray:
        """Its value in each row."""
        cut = Cut("", terms=tuple(self.terms.items()))
        return cut.quantity(sample.names, sample.values) + self.offset


class Bound(NamedTuple):
    """One side of a cut: ``side`` (+1 or -1) times ``quantity`` is above side times limit."""

    quantity: Sum
    side: int
    limit: float
    inclusive: bool


def find_cuts(
    source: Measurements,
    whole: Sample,
    passing: np.ndarray,
    cuts: Sequence[Formula],
    where: Sequence[Formula],
) -> tuple[Cut, ...]:
    """The conditions that limit the variables, whichever option gave them."""
    found: dict[str, Cut] = {}
    rows = np.flatnonzero(passing & ~np.isnan(whole.values).any(axis=1) & (whole.limits == 0))
    rows = rows[:: 1 + len(rows) // MOST_ROWS]
    for condition in (*cuts, *where) if passing.any() else ():
        for clause in condition.clauses():
            if not (bound := _bound(source, clause, whole, rows)):
                _check_harmless(source, clause, whole, rows, is_cut=condition in cuts)
                continue
            name, terms = str(bound.quantity), tuple(bound.quantity.terms.items())
            if condition in where or name not in clause.names:
                text = f"{name} {'>' if bound.side > 0 else '<'} {bound.limit:.5g}"
                source.table.note(f"{clause.text} is the cut {text}, which the fit allows for.")
            cut = found.get(name, Cut(name, terms=() if name in whole.names else terms))
            limit = _between_levels(bound, bound.quantity.of(whole)[passing], source.table)
            if bound.side > 0:
                found[name] = cut._replace(lower=max(cut.lower, limit))
            else:
                found[name] = cut._replace(upper=min(cut.upper, limit))
    return tuple(found.values())


def _bound(source: Measurements, clause: Formula, whole: Sample, rows: np.ndarray) -> Bound | None:
    """An inequality as a limit on a sum of the variables, if it is one."""
    match clause.tree:
        case ast.Compare(left, [ast.Gt() | ast.GtE() | ast.Lt() | ast.LtE() as op], [right]):
            side = 1 if isinstance(op, ast.Gt | ast.GtE) else -1
            inclusive = isinstance(op, ast.GtE | ast.LtE)
        case _:
            return None
    if not Formula("", left).names:
        left, right, side = right, left, -side
    if Formula("", right).names:
        left, right = ast.BinOp(left, ast.Sub(), right), ast.Constant(0)
    limit = source.values(right)[0]
    if isinstance(left, ast.Name) and left.id in whole.names:
        return Bound(Sum({left.id: 1.0}), side, float(limit), inclusive)
    if not (found := _as_sum(source.values(left)[rows], whole.values[rows], whole.names)):
        return None
    if found.miss > 1e-6 and source.sources(*clause.names) <= source.sources(*whole.names):
        return None  # another column may have been rounded, but a formula has no such excuse
    with np.errstate(all="ignore"):
        limit = FORMS[found.form](limit) - found.offset
    unit = next(iter(found.terms.values())) if len(found.terms) == 1 else 1.0
    quantity = Sum({name: slope / unit for name, slope in found.terms.items()})
    bound = Bound(quantity, side if unit > 0 else -side, float(f"{limit / unit:.10g}"), inclusive)
    return bound if abs(limit) < 1e100 else None


def _as_sum(amounts: np.ndarray, values: np.ndarray, names: Sequence[str]) -> Sum | None:
    """The sum of the variables that best gives one of the FORMS of these amounts, if any does."""
    with np.errstate(all="ignore"):
        fits = [_regress(function(amounts), values, names) for function in FORMS.values()]
    found = (fit._replace(form=form) for form, fit in zip(FORMS, fits, strict=True) if fit)
    return min(found, key=lambda fit: fit.miss, default=None)


def _regress(amounts: np.ndarray, values: np.ndarray, names: Sequence[str]) -> Sum | None:
    finite = (np.abs(amounts) < 1e100) & np.isfinite(values).all(axis=1)
    amounts, values = amounts[finite], values[finite]
    if len(amounts) < len(names) + 4 or not (np.ptp(amounts) and amounts.std()):
        return None
    mean, scale, needed = values.mean(axis=0), values.std(axis=0), np.ptp(values, axis=0) > 0
    target = (amounts - amounts.mean()) / amounts.std()
    for _ in range(2):  # the second time without the variables that make no difference
        kept = np.flatnonzero(needed).tolist()
        design = (values - mean)[:, kept] / scale[kept]
        slopes = np.linalg.lstsq(design, target)[0]
        miss = (target - design @ slopes).std()
        needed[kept] = np.abs(slopes) > max(miss, 1e-9)
        if miss > LINEAR:
            return None
    slopes *= amounts.std() / scale[kept]
    terms = {names[i]: float(slope) for i, slope in zip(kept, slopes, strict=True)}
    return Sum(terms, amounts.mean() - slopes @ mean[kept], miss)


def _check_harmless(
    source: Measurements, clause: Formula, whole: Sample, rows: np.ndarray, *, is_cut: bool
) -> None:
    """A condition that is no limit may pick rows only by something that is not fitted."""
    detected = (source.holds(clause.tree) == 1) == (whole.limits == 0)
    if np.any(whole.limits) and detected.all():
        raise InputError(
            f"{clause.text!r} drops the limits on {whole.names[0]}, which would bias the fit. "
            "Leave it out: the fit allows for limits."
        )
    read = source.sources(*clause.names)
    fitted = [name for name in whole.names if source.sources(name) <= read]
    for name in () if fitted else clause.names:
        with suppress(InputError):  # a column of text
            if _as_sum(source.values(name)[rows], whole.values[rows], whole.names):
                fitted.append(name)
    if fitted:
        raise InputError(
            f"{clause.text!r} selects on {listed(fitted)}, which the fit models. It can allow "
            f"only for a limit on a variable or on a sum of them, as in --cut '{fitted[0]}>2'. "
            "Otherwise leave it out. For a code that means missing, give --null."
        )
    if is_cut:
        raise InputError(
            f"The cut {clause.text!r} is not a limit on one of the variables "
            f"({listed(whole.names, 20)}) or on a sum of them. Add its column to --variables, "
            "or, if it is unrelated to them, pick the rows with --where."
        )
    if shared := [name for name in whole.names if source.sources(name) & read]:
        source.table.warnings.append(
            f"{clause.text} selects on a column from which {listed(shared)} is made. "
            "The fit describes the rows that pass, and does not allow for the selection."
        )


def rounding_step(values: np.ndarray) -> float:
    """The step of the grid on which coarsely rounded values lie, or 0 if they lie on none."""
    levels = np.unique(values[np.isfinite(values)])
    if len(levels) < 2 or len(levels) > len(values) / 2:
        return 0.0
    step = np.diff(levels).min()
    multiples = (levels - levels[0]) / step
    on_grid = np.allclose(multiples, multiples.round(), rtol=0, atol=1e-3)
    return float(step) if on_grid and step > COARSE * np.nanstd(values) else 0.0


def _between_levels(bound: Bound, values: np.ndarray, table: UserTable) -> float:
    """A limit, which on coarsely rounded values lies half-way between two levels.

    For integers, x>4 and x>=5 both kept what was above 4.5 before rounding.
    """
    if not (step := rounding_step(values)):
        return bound.limit
    steps = round(bound.side * (bound.limit - np.nanmin(values)) / step, 6)
    first = math.ceil(steps) if bound.inclusive else math.floor(steps) + 1
    limit = float(np.nanmin(values) + bound.side * (first - 0.5) * step)
    table.note(f"{bound.quantity} is coarsely rounded, so its cut is put at {limit:g}.")
    return limit


class Edge(NamedTuple):
    """The lower (``side`` +1) or upper end of a quantity, and each row's distance from it."""

    blur: float  # the distance that holds EDGE_ROWS rows; like ``depths``, it is in widths
    name: str
    quantity: Sum
    side: int
    start: float
    width: float
    depths: np.ndarray


def name_edges(sample: Sample, table: UserTable) -> None:
    """Warn of a sharp edge with no declared cut, or note it if it cannot bias the OLS fit."""
    quantities = [*((x, Sum({x: 1.0})) for x in sample.names), *_other_sums(sample, table)]
    edges = [edge for name, quantity in quantities for edge in _edges(sample, name, quantity)]
    explained = np.zeros(len(sample), bool)
    for edge in sorted(edges, key=lambda edge: edge.blur):
        near, wider = edge.depths < 1, edge.depths < 2
        echo = explained[near].mean() > 0.6  # of a sharper edge
        explained |= wider
        tail = wider.sum() > 3 * near.sum() or edge.blur * near.sum() > 3 * EDGE_ROWS
        if echo or tail or _declared(edge, sample):
            continue
        step = 10 ** np.floor(np.log10(edge.width / 25))  # for a round number just beyond it
        place = f"{edge.side * step * np.floor(round(edge.start / step, 6)):z.10g}"
        harmless = edge.blur * edge.width >= _natural_blur(edge.quantity, sample, near)
        (table.notes if harmless else table.warnings).append(
            f"{edge.name} has a sharp edge at {place}. If the rows were selected there, give --cut "
            f"'{edge.name}{'<>'[edge.side > 0]}={place}'"
            + ("; if the values there are limits, mark them." if edge.name in sample.names else ".")
        )


def _other_sums(sample: Sample, table: UserTable) -> Iterator[tuple[str, Sum]]:
    """The unused columns that are sums of several variables, as a formula would name them."""
    for column in [f for f in table.fields if not f.used][:MOST_COLUMNS]:
        count = np.searchsorted(sample.labels, len(column.cells), side="right")
        rows = slice(0, count, 1 + count // 200)
        name = column.name if column.name.isidentifier() else f"`{column.name}`"
        with suppress(InputError):  # a column of text
            amounts = column.take(sample.labels[rows] - 1).parse()[0]
            found = _as_sum(amounts, sample.values[rows], sample.names)
            if found and len(found.terms) > 1:
                yield found.form.format(name), found


def _edges(sample: Sample, name: str, quantity: Sum) -> Iterator[Edge]:
    values = quantity.of(sample)
    values[np.isinf(values)] = np.nan
    width = EDGE_WIDTH * np.subtract(*np.nanpercentile(values, [75, 25])) / 1.35
    for side in (1, -1) if width > 0 and len(np.unique(values[:999])) > 8 else ():
        start = np.nanmin(side * values)
        depths = (side * values - start) / width
        if len(near := np.sort(depths[depths < 1])) >= max(EDGE_ROWS, len(values) / 100):
            yield Edge(near[EDGE_ROWS - 1], name, quantity, side, start, width, depths)


def _declared(edge: Edge, sample: Sample) -> bool:
    """Whether a cut on the same variables, or the limits on the first, account for an edge."""
    terms = edge.quantity.terms
    name = next(iter(terms))
    side = edge.side * np.sign(terms[name])
    return (edge.name == sample.names[0] and bool(np.any(sample.limits == -side))) or any(
        np.isfinite(cut.lower if side * cut.coefficients[name] > 0 else cut.upper)
        for cut in sample.cuts
        if terms.keys() <= cut.coefficients.keys()
    )


def _natural_blur(quantity: Sum, sample: Sample, near: np.ndarray) -> float:
    """The least by which errors or scatter blur a population's own edge. They do not blur a cut."""
    if not (slope := quantity.terms.get(sample.names[0])):
        errors = [x * sample.errors[near, sample.names.index(a)] for a, x in quantity.terms.items()]
        return float(np.median(np.linalg.norm(errors, axis=0))) / 6
    whole = sample.values[np.isfinite(sample.values).all(axis=1)]
    if len(whole) < EDGE_ROWS:
        return np.inf
    first, others = np.split(whole - whole.mean(axis=0), [1], axis=1)
    return abs(slope) * float((first - others @ np.linalg.lstsq(others, first)[0]).std()) / 2
