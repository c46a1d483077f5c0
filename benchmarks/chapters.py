"""Time the build, and each notebook as it is and after each change that its prose invites.

Usage: python benchmarks/chapters.py [build | CHAPTER ...]. The real catalogues must be at hand.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat
import psutil
from invitations import invitations, with_setting
from nbclient import NotebookClient

from galmass.book import chapters
from galmass.gaussian.toolchain import cmdstan_folder
from galmass.paths import cache_folder, real_data_folder, root


def time_build(scratch: Path) -> None:
    """A copy of the project from cold, then its HTML after an edit to one chapter."""
    project = shutil.copytree(
        root(), scratch / "copy", ignore=shutil.ignore_patterns(".*", "_build")
    )
    variables = os.environ | {"PYTHONPATH": str(project / "lib")}
    for label, options in {"cold, with the PDF": [], "HTML after an edit": ["--no-pdf"]}.items():
        start, command = time.monotonic(), [sys.executable, "-m", "galmass", "build", *options]
        subprocess.run(command, cwd=project, env=variables, check=True, capture_output=True)
        print(f"{label:30}{time.monotonic() - start:6.1f} s")
        with (project / "book/part1/mass-relation.md").open("a") as chapter:
            chapter.write("\nAn edit.\n")


def time_notebook(stem: str, name: str = "", value: str = "") -> None:
    """Run All in a new kernel, with no earlier run to fall back on."""
    notebook = nbformat.read(root() / "_build/html/notebooks" / f"{stem}.ipynb", 4)
    shutil.rmtree(cache_folder() / "results", ignore_errors=True)
    client, start, first, peak = NotebookClient(notebook), time.monotonic(), 0.0, 0
    with client.setup_kernel():
        for index, cell in enumerate(notebook.cells):
            cell.source = with_setting(cell.source, name, value) if name else cell.source
            client.execute_cell(cell, index)
            if not first and re.search(r"\*\*(Figure|Table)", str(cell.get("outputs"))):
                first = time.monotonic() - start
        for kernel in psutil.Process().children():
            status = Path(f"/proc/{kernel.pid}/status").read_text()
            peak = max(peak, int(re.findall(r"VmHWM:\s+(\d+)", status)[0]))
    change, seconds = f"{name} = {value}" if name else "", time.monotonic() - start
    print(
        f"{stem:20}{change:45.44}{first:6.1f} s to an exhibit{seconds:6.1f} s{peak / 1e6:6.2f} GB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "models").symlink_to(cache_folder() / "models")
        os.environ.update(CMDSTAN=str(cmdstan_folder()), GALMASS_DATA=str(real_data_folder()))
        os.environ["GALMASS_CACHE"] = folder
        for pattern in sys.argv[1:] or ["build", "*"]:
            if pattern == "build":
                time_build(Path(folder))
            for path in chapters.matching(pattern):
                for change in [(), *invitations(path.read_text(encoding="utf-8"))]:
                    time_notebook(path.stem, *change)
