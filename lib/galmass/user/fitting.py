"""Fit the Gaussian model to a user's table."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from galmass.errors import InputError, listed
from galmass.gaussian.checks import check_options
from galmass.gaussian.fit import fit
from galmass.gaussian.posterior import Fit
from galmass.gaussian.sample import Sample
from galmass.user.cuts import name_edges
from galmass.user.formulae import QUOTING, Formula, parse
from galmass.user.goodness import misfits, warnings_of
from galmass.user.measurements import Correlations, Errors, Measurements, Source, sources_of
from galmass.user.reading import TableLike, read_table
from galmass.user.report import OUTLIER_MODELS, summarise_fit
from galmass.user.saved import FORMAT_VERSION, check_folder, write_folder
from galmass.user.selection import select_sample
from galmass.user.table import UserTable

logger = logging.getLogger(__name__)

#: Up to this many rows, ``quick`` samples after all if errors hide the scatter.
RESAMPLED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class TableFit(Fit):
    """A Fit with the contents of summary.json. Rows left out have a NaN outlier probability."""

    summary: dict[str, Any] = field(default_factory=dict)


def fit_table(
    table: TableLike,
    variables: Sequence[str],
    *,
    define: Mapping[str, str] | None = None,
    where: Sequence[str] = (),
    cuts: Sequence[str] = (),
    weights: str | None = None,
    errors: Errors | None = None,
    error_floors: Mapping[str, Source] | None = None,
    error_correlations: Correlations | None = None,
    exact: Sequence[str] = (),
    upper_limits: str | None = None,
    lower_limits: str | None = None,
    outliers: bool | str = "relation",
    pivots: Mapping[str, float] | None = None,
    quick: bool = False,
    seed: int = 1,
    out: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    nulls: Sequence[float] | None = None,
) -> TableFit:
    """Fit some columns of a file, DataFrame or astropy Table, as ``galmass fit`` does.

    ``define`` maps new names to formulae. ``where``, ``cuts`` and the limits are conditions, such
    as ``"s>2.05"``. The errors of A are in ``A_err`` or ``e_A``, unless A is ``exact`` or
    ``errors`` maps it to a number, a column, or a lower and an upper one. ``error_correlations``
    maps a pair of names to a number or a column. ``outliers`` is "relation" (True), "population"
    or "none" (False). With ``out``, the summary, draws and figures go in that folder.
    """
    variables, where, cuts, exact = (
        [x] if isinstance(x, str) else list(x) for x in (variables, where, cuts, exact)
    )
    define, errors, floors = define or {}, dict(errors or {}), error_floors or {}
    correlations, pivots = error_correlations or {}, pivots or {}
    kind = outliers if isinstance(outliers, str) else "relation" if outliers else "none"
    if kind not in OUTLIER_MODELS:
        raise InputError(f"outliers must be one of {listed(OUTLIER_MODELS)}; got {outliers!r}.")
    check_options(variables, seed=seed)
    known = [*variables, *define]
    definitions = {name: parse(text, known) for name, text in define.items()}
    cut_list, where_list = ([parse(text, known) for text in texts] for texts in (cuts, where))
    limits = {side: parse(x, known) for side, x in ((-1, upper_limits), (1, lower_limits)) if x}
    conditions = [*cut_list, *where_list, *limits.values()]
    measured = [*known, *(name for formula in definitions.values() for name in formula.names)]
    _check_formulae(definitions, conditions)
    _check_errors(measured, exact, errors, floors, correlations)
    errors |= {x: f"{x}_err" for x in measured if f"{x}_err" in define and x not in errors}
    sources = [weights, *floors.values(), *correlations.values()]
    sources += [source for error in errors.values() for source in sources_of(error)]
    if unknown := [name for name in pivots if name not in variables[1:]]:
        raise InputError(f"A pivot is for a variable after the first; got {listed(unknown)}.")
    if not all(np.isfinite(x) for x in (*sources, *pivots.values()) if isinstance(x, float)):
        raise InputError("Errors, floors and pivots must be finite numbers.")
    if out is not None:
        check_folder(Path(out), table)

    named = [*measured, *sources, *(name for formula in conditions for name in formula.names)]
    wanted = [name for name in named if isinstance(name, str) and name not in define]
    given = read_table(table, wanted, columns=columns, units=units, nulls=nulls, whole=False)
    _check_columns(given, [*variables, weights or ""], definitions, conditions)
    sample, reasons = select_sample(
        Measurements(given, definitions, exact, errors, floors, correlations),
        variables,
        cuts=cut_list,
        where=where_list,
        limits=limits,
        weights=weights,
        keep_wild=kind == "none",
    )
    given.note_unused([name for name in dict.fromkeys(measured) if name not in define])
    name_edges(sample, given)
    shown_units = {name: given.require(name).unit for name in variables if name not in define}
    del given.fields[1:]  # a million rows of text, which Stan needs the memory of
    for text in (*given.notes, *(f"WARNING: {text}" for text in given.warnings)):
        logger.warning(text)

    found = _fit(sample, OUTLIER_MODELS[kind], quick, seed)
    flaws = misfits(found, sample)
    late = warnings_of(found, flaws)
    summary = {
        "format_version": FORMAT_VERSION,
        **summarise_fit(found, sample, reasons, pivots, given.fields[0]),
        "units": shown_units,
        "definitions": dict(define),
        "seed": seed,
        "fits_badly": None if flaws is None else bool(flaws),
        "warnings": given.warnings + late,
        "notes": given.notes,
    }
    probability = np.full(len(given), np.nan)
    probability[sample.labels - 1] = found.outlier_probability
    fitted = TableFit(**vars(replace(found, outlier_probability=probability)), summary=summary)
    if out is not None:
        write_folder(Path(out), fitted, summary, sample, reasons, given.fields[0])
    for text in late:
        logger.warning(f"WARNING: {text}")
    return fitted


def _check_formulae(definitions: Mapping[str, Formula], conditions: Sequence[Formula]) -> None:
    for clause in (clause for condition in conditions for clause in condition.clauses()):
        if not clause.names:
            raise InputError(f"{clause.text!r} has a condition that names no column. {QUOTING}.")
    order = list(definitions)
    for place, (name, formula) in enumerate(definitions.items()):
        if later := [other for other in formula.names if other in order[place:]]:
            raise InputError(
                f"The formula for {name} uses {listed(later)}, which is not defined before it. "
                "Give each definition a new name."
            )


def _check_errors(
    measured: Sequence[str],
    exact: Sequence[str],
    errors: Errors,
    floors: Errors,
    correlations: Correlations,
) -> None:
    if both := [name for name in exact if name in errors]:
        raise InputError(f"{listed(both)} cannot both be exact and have an error.")
    for name, error in errors.items():
        if len(sources_of(error)) not in (1, 2):
            raise InputError(f"Give {name} one error, or a lower and an upper; got {error}.")
    for name in (*exact, *errors, *floors, *(name for pair in correlations for name in pair)):
        if name not in measured:
            raise InputError(
                f"{name!r} is not one of the variables, or of the columns that they are made "
                f"from ({listed(dict.fromkeys(measured), 20)})."
            )
    for pair, rho in correlations.items():
        distinct = len(pair) == 2 and pair[::-1] not in correlations
        if not (distinct and (isinstance(rho, str) or abs(rho) <= 1)):
            raise InputError(
                "An error correlation is given once, for two variables, and lies from -1 to 1; "
                f"got {','.join(pair)}={rho}."
            )


def _check_columns(
    table: UserTable, names: Sequence[str], define: Mapping[str, Formula], others: Sequence[Formula]
) -> None:
    """Say so if a name was read as a formula, or a formula as a name."""
    for formula in (*define.values(), *others):
        if absent := [x for x in formula.names if x not in define and not table.find(x)]:
            raise InputError(
                f"{formula.text!r} needs a column {absent[0]!r}, but the table has "
                f"{table.headings()}. {QUOTING}."
            )
    for name in names:
        if re.search(r"[(*/+]", name) and name not in define and not table.find(name):
            raise InputError(
                f"The table has no column {name!r}; it has {table.headings()}. If it is a formula, "
                f"name it, as in --define 'A={name}'."
            )


def _fit(sample: Sample, model: str, quick: bool, seed: int) -> Fit:
    if model != "none":
        _refuse_spikes(sample, sample.names[: 1 if model == "relation" else None])
    found = fit(sample, outliers=model, quick=quick, seed=seed)
    if found.diagnostics.method == "laplace" and found.unresolved and len(sample) <= RESAMPLED_ROWS:
        logger.warning(
            f"Errors hide the scatter of {listed(found.unresolved)}, so its Laplace error would be "
            "wrong. Sampling instead."
        )
        return fit(sample, outliers=model, seed=seed)
    return found


def _refuse_spikes(sample: Sample, names: Sequence[str]) -> None:
    """The population would shrink onto an exact value that most rows share, the rest outliers."""
    detected = True if sample.limits is None else sample.limits == 0
    for name, values, errors in zip(names, sample.values.T, sample.errors.T, strict=False):
        known = ~np.isnan(values) & detected
        levels, counts = np.unique(values[known & (errors == 0)], return_counts=True)
        if len(counts) and known.sum() / 2 < counts.max() < known.sum():
            raise InputError(
                f"{name} is exactly {levels[counts.argmax()]:g} in most rows, so the others would "
                "all be outliers. Leave it out, give it errors, or give --no-outliers."
            )
