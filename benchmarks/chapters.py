"""Time the build, and each notebook as it is and after each invited change or a new seed.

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

EDITS = {"prose": "\nAn edit.\n", "code": "\n```{code-cell} ipython3\nEDIT = 1\n```\n"}


def time_build(scratch: Path) -> None:
    """A copy of the project from cold, then its HTML after each edit to each chapter."""
    project = shutil.copytree(
        root(), scratch / "copy", ignore=shutil.ignore_patterns(".*", "_build")
    )
    variables = os.environ | {"PYTHONPATH": str(project / "lib")}

    def build(label: str, *options: str) -> None:
        start, command = time.monotonic(), [sys.executable, "-m", "galmass", "build", *options]
        subprocess.run(command, cwd=project, env=variables, check=True, capture_output=True)
        print(f"{label:45}{time.monotonic() - start:6.1f} s", flush=True)

    build("cold, with the PDF")
    for page in chapters.pages()[:-1]:  # the last holds only the references
        text = (path := project / f"{page}.md").read_text(encoding="utf-8")
        for kind, edit in EDITS.items():
            path.write_text(text := text + edit, encoding="utf-8")
            build(f"{path.stem}, {kind}", "--no-pdf")


def time_notebook(stem: str, name: str = "", value: str = "") -> None:
    """Run All in a new kernel, with no earlier run to fall back on; and when exhibits come."""
    notebook = nbformat.read(root() / "_build/html/notebooks" / f"{stem}.ipynb", 4)
    shutil.rmtree(cache_folder() / "results", ignore_errors=True)
    client, start, peak = NotebookClient(notebook), time.monotonic(), 0
    shown = []
    with client.setup_kernel():
        for index, cell in enumerate(notebook.cells):
            cell.source = with_setting(cell.source, name, value) if name else cell.source
            client.execute_cell(cell, index)
            kinds = re.findall(r"\*\*(Figure|Table) ", str(cell.get("outputs")))
            shown += [f"{kind} {time.monotonic() - start:.0f}" for kind in kinds[:1]]
        for kernel in psutil.Process().children():
            status = Path(f"/proc/{kernel.pid}/status").read_text()
            peak = max(peak, int(re.findall(r"VmHWM:\s+(\d+)", status)[0]))
    change, seconds = f"{name} = {value}" if name else "", time.monotonic() - start
    print(f"{stem:20}{change:24.23}{seconds:5.0f} s{peak / 1e6:6.2f} GB", *shown, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "models").symlink_to(cache_folder() / "models")
        os.environ.update(CMDSTAN=str(cmdstan_folder()), GALMASS_DATA=str(real_data_folder()))
        os.environ["GALMASS_CACHE"] = folder
        for pattern in sys.argv[1:] or ["build", "*"]:
            if pattern == "build":
                time_build(Path(folder))
            for path in chapters.matching(pattern):
                text = path.read_text(encoding="utf-8")
                reseeded = [("SEED", "2")] * ("\nSEED = " in text)
                for change in dict.fromkeys([(), *invitations(text), *reseeded]):
                    time_notebook(path.stem, *change)
