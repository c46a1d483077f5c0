"""How far a new seed may move a result for which its chapter declares no limit."""

import json
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from galmass.book.compute import call_of, chosen, rerun
from galmass.files import atomic_file
from galmass.parallel import in_processes
from galmass.paths import refuse_installed, root
from galmass.store.compare import is_numeric, leaves
from galmass.store.record import Record, committed
from galmass.store.stored import Call

FILE = "data/tolerances.json"
#: The seeds from which tolerances are measured, beside each result's own.
SEEDS = range(101, 106)
#: From six runs, a seventh differs from an eighth by more than this many measured standard
#: deviations once in 10,000 times (Student's t with 5 degrees of freedom, times root 2).
FEW = 15.8
#: The largest standard deviation in a long array is well measured, and needs less allowance.
LONG, MANY = 100, 6
#: With its own seed a forest differs between machines only at a few tied splits.
SAME_SEED = 0.2


@cache
def measured() -> dict[str, Any]:
    """The tolerances in FILE, by result."""
    return json.loads(path.read_bytes()) if (path := root() / FILE).exists() else {}


def tolerance_of(call: Call, *, reseeded: bool = False) -> Any:
    """The tolerances that the chapter declares, or else the measured ones."""
    share = SAME_SEED if "scikit-learn" in call.key.libraries and not reseeded else 1
    limits = measured().get(call.name, {})
    return call.tolerance or {path: share * np.asarray(x) for path, x in limits.items()}


def needs_measuring(call: Call, value: Any) -> bool:
    """Whether a seed may move numbers for which the chapter declares no tolerance."""
    numbers = any(map(is_numeric, leaves(call.view(value)).values()))
    return "seed" in call.arguments and numbers and not (call.tolerance or call.within_errors)


def _measure(record: Record) -> dict[str, Any]:
    call = call_of(record)
    if not needs_measuring(call, value := record.read()):
        return {}
    runs, tolerances = [leaves(call.view(value))], {}
    for seed in SEEDS:
        runs.append(leaves(call.view(rerun(call, seed))))
        for path in (path for path, leaf in runs[0].items() if is_numeric(leaf)):
            sd = np.nan_to_num(np.std([np.asarray(run[path]) for run in runs], axis=0, ddof=1))
            if (sd > 1e-9).any():
                # No number is taken to move less than is usual for its column.
                each = FEW * np.maximum(sd, np.sqrt(np.mean(sd**2)))
                limits = MANY * sd.max() if sd.size > LONG else each
                tolerances[path] = np.vectorize(lambda x: float(f"{x:.2g}"))(limits).tolist()
        if not tolerances:  # the seed moves only its fits
            break
    return {call.name: tolerances}


def measure(patterns: Sequence[str]) -> int:
    """Write FILE from the scatter between seeds, and return how many results it has."""
    refuse_installed()
    names = {record.folder.name for record in committed()}
    table = {name: limits for name, limits in measured().items() if name in names}
    for found in in_processes([partial(_measure, record) for record in chosen(patterns)]):
        table |= found
        lines = [f" {json.dumps(name)}: {json.dumps(table[name])}" for name in sorted(table)]
        with atomic_file(root() / FILE) as scratch:  # after each, since the whole takes minutes
            scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    return len(table)
