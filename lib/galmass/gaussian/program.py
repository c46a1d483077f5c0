"""Calls to the compiled Stan program, with their files in one scratch folder.

The program is run directly. cmdstanpy takes one point a call, is slow to import, and leaves its
chains running when the caller is interrupted.
"""

import itertools
import logging
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from galmass.errors import FitError
from galmass.gaussian.toolchain import executable

log = logging.getLogger(__name__)

READS = ("stan/*.stan*",)

#: The program's reports, by the name of the quantity that each is asked for.
REPORTS = {"populations": 1, "log_fractions": 2, "outlier_probability": 3, "change_products": 4}
#: A fit logs its progress after this many seconds, and then ever less often.
PATIENCE = 3.0
# With glibc's ordinary pages, first touching its memory takes 40% of a short run's time.
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
_FIT = {"report": 0, "K": 0, "points": []}

Job = tuple[Path, list[str]]  # a data file, and CmdStan's arguments


class Program:
    """stan/gaussian.stan, whose one parameter is the unconstrained vector ``theta``."""

    def __init__(self, scratch: Path, compiled: Path) -> None:
        self.scratch, self.compiled = scratch, compiled
        self._count, self._start, self._due = itertools.count(), time.monotonic(), PATIENCE

    def write(self, data: Mapping[str, Any]) -> Path:
        """A data file. orjson writes a million rows ten times faster than the standard library."""
        path = self.scratch / f"{next(self._count)}.json"
        options: dict[str, Any] = {"option": orjson.OPT_SERIALIZE_NUMPY, "default": np.ndarray.copy}
        path.write_bytes(orjson.dumps(_FIT | dict(data), **options))
        return path

    def optimise(self, data: Path, starts: np.ndarray) -> np.ndarray:
        """The best of the places where L-BFGS stops, from these starts."""
        method = ["optimize", "algorithm=lbfgs", "history_size=50"]
        jobs = [(data, [*method, f"init={self.write({'theta': x})}"]) for x in starts]
        # A failed line search still writes its last point, which Newton's method can go on from.
        ends = np.vstack(self._run("Finding the mode", jobs, strict=False))
        return ends[ends[:, 0].argmax(), -starts.shape[1] :]

    def gradients(self, files: Iterable[Path], points: Iterable[np.ndarray]) -> list[np.ndarray]:
        """For each data file, the log density and gradient at its own points: (points, 1 + P)."""
        jobs = [
            (file, ["log_prob", f"unconstrained_params={self.write({'params_r': x})}"])
            for file, x in zip(files, points, strict=True)
        ]
        return self._run("Finding the mode", jobs)

    def report(
        self, shards: Iterable[Mapping[str, Any]], name: str, points: np.ndarray
    ) -> list[np.ndarray]:
        """For each shard, one of REPORTS at these points, flat and with its first index fastest."""
        method = ["sample", "num_warmup=0", "num_samples=1", "algorithm=fixed_param", "init=0"]
        request = {"report": REPORTS[name], "K": len(points), "points": points}
        jobs = [(self.write({**data, **request}), method) for data in shards]
        outputs = self._run("Summing up", jobs, digits=15)  # read twice as fast as 17
        for file, _ in jobs:
            file.unlink()
        return [x[0, 2 + points.shape[1] :] for x in outputs]  # after lp__, accept_stat__ and theta

    def sample(
        self, data: Path, starts: np.ndarray, metric: np.ndarray, options: str, seed: int
    ) -> np.ndarray:
        """One NUTS chain from each start: (chain, draw, Stan's 7 diagnostics and then theta).

        ``options`` are CmdStan's arguments for ``sample``, ending with those of ``hmc``.
        """
        dense = "metric=dense_e", f"metric_file={self.write({'inv_metric': metric})}"
        chains = ([f"id={i + 1}", f"init={self.write({'theta': x})}"] for i, x in enumerate(starts))
        jobs = [(data, ["sample", *options.split(), *dense, *chain]) for chain in chains]
        return np.array(self._run("Sampling", jobs, seed=seed))

    def _run(
        self, doing: str, jobs: list[Job], *, seed: int = 1, digits: int = 17, strict: bool = True
    ) -> list[np.ndarray]:
        """The table that each job writes. They run side by side, and none outlives this call."""
        processes: list[subprocess.Popen[str]] = []

        def run(data: Path, method: list[str]) -> np.ndarray:
            output = self.scratch / f"{next(self._count)}.csv"
            files = "data", f"file={data}", "output", f"file={output}", f"sig_figs={digits}"
            with subprocess.Popen(
                [self.compiled, *method, "random", f"seed={seed}", *files],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                env=_HUGE_PAGES | os.environ,
            ) as process:
                processes.append(process)
                complaint = process.communicate()[1].strip()[-400:]
            text = output.read_text() if output.exists() else ""
            lines = [line for line in text.splitlines() if not line.startswith("#")][1:]
            if not lines or (process.returncode and strict):
                raise FitError(
                    f"The Stan process failed with exit status {process.returncode}. "
                    + (complaint or "It may have been killed, or run out of memory.")
                )
            output.unlink()
            return np.loadtxt(lines, delimiter=",", ndmin=2)

        pool = ThreadPoolExecutor(min(4, os.cpu_count() or 1))
        futures: list[Future[np.ndarray]] = []
        try:
            futures.extend(pool.submit(run, *job) for job in jobs)
            for done, future in enumerate(futures):
                while wait([future], 0.5).not_done:
                    self._say(doing, done, len(jobs))
                self._say(doing, done, len(jobs))
                future.result()
            return [future.result() for future in futures]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            # A thread may be starting its process just now, so look until all have ended.
            while not all(future.done() for future in futures):
                for process in processes:
                    process.kill()
                time.sleep(0.01)

    def _say(self, doing: str, done: int, total: int) -> None:
        if (elapsed := time.monotonic() - self._start) > self._due:
            log.info("%s: %d of %d runs of Stan done, after %.0f s.", doing, done, total, elapsed)
            self._due = elapsed + min(elapsed, 30)


@contextmanager
def running() -> Iterator[Program]:
    """The program, with a scratch folder that is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="galmass-") as scratch:
        yield Program(Path(scratch), executable())
