"""When a stored function runs again, and where its answer goes."""

import ast
import shutil
import sys

import numpy as np
import pytest
from projects import FRONT, cell, checksums, copy_project, edit, galmass, python

from galmass.book.chapters import cells
from galmass.store import code, stored

HELPER = '''"""A module that a chapter calls."""
from .deeper import factor

READS = ("stan/*.stan",)


def scaled(x):
    return factor() * x  # a comment
'''
ANALYSIS = '''
import numpy as np
import pandas as pd

from galmass.analysis.helper import scaled
from galmass.book import stored

SEED = 1
ERRORS = {"mass": 0.1}


def noise(seed):
    return np.random.default_rng(seed).normal(0, ERRORS["mass"], 5)


@stored
def first(kind, seed):
    """Some numbers."""
    values = [scaled(x) for x in noise(seed)]  # scale them
    return {"table": pd.DataFrame({"x": values, "kind": kind}), "size": len(values)}


@stored
def second():
    """A sum of them."""
    return {"total": first("None", seed=SEED)["table"]["x"].sum()}


print("total", round(second()["total"], 4), *set(first("None", SEED)["table"]["kind"]))
'''


@pytest.fixture(scope="module")
def computed(tmp_path_factory):
    chapter = f"{FRONT}# Toy\n\n{cell(ANALYSIS.strip())}"
    project = copy_project(tmp_path_factory.mktemp("store"), {"toy": chapter})
    (project / "lib/galmass/analysis/helper.py").write_text(HELPER)
    (project / "lib/galmass/analysis/deeper.py").write_text("def factor():\n    return 2\n")
    assert "2 of 2 results are fresh" in galmass(project, "compute")
    return project


@pytest.fixture
def project(computed, tmp_path):
    return shutil.copytree(computed, tmp_path / "copy", symlinks=True)


def script(project):
    (only,) = cells((project / "book/toy.md").read_text())
    return f"import logging; logging.basicConfig(level='INFO')\n{only.source}"


def run(project, **variables):
    (project / "script.py").write_text(script(project))
    done = python(project, "script.py", **variables)
    return done.stdout + done.stderr


def test_a_fresh_result_is_read_from_a_script_and_from_a_prompt_with_no_source(project):
    total = round(2 * np.random.default_rng(1).normal(0, 0.1, 5).sum(), 4)
    assert run(project) == f"total {total} None\n"
    done = python(project, "-", input=script(project))
    assert done.stdout + done.stderr == f"total {total} None\n"
    edited = python(project, "-", input=script(project).replace("scaled(x)", "scaled(-x)"))
    assert edited.stdout == f"total {-total} None\n"


def test_comments_docstrings_and_layout_make_nothing_stale(project):
    edit(project / "book/toy.md", "# scale them", "\n\n    # another comment")
    edit(project / "book/toy.md", "Some numbers.", "Other words.")
    edit(project / "lib/galmass/analysis/helper.py", "a comment", "another")
    edit(project / "lib/galmass/analysis/helper.py", "A module", "The module")
    edit(project / "stan/gaussian.stan", "\ndata {", "\n// a comment\ndata  {")
    edit(project / "requirements.txt", "sphinx==", "sphinx==9")
    galmass(project, "compute", "--check", "--only", "toy/")


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("book/toy.md", "SEED = 1", "SEED = 2", "SEED is 2, not 1"),
        ("book/toy.md", '"mass": 0.1', '"mass": 0.2', "ERRORS is {'mass': 0.2}"),
        ("book/toy.md", "normal(0,", "normal(1,", "the chapter's code has changed"),
        ("lib/galmass/analysis/deeper.py", "2", "3", "lib/ or stan/ has changed"),
        ("stan/gaussian.stan", "\ndata {", "\ndata { int added;", "lib/ or stan/ has changed"),
        ("requirements.txt", "pandas==", "pandas==9", "a pinned library has changed"),
    ],
    ids=["seed", "dict", "helper", "relative import", "stan", "pin"],
)
def test_a_change_is_noticed_and_computed_outside_the_project(project, file, old, new, reason):
    before = checksums(project / "data")
    edit(project / file, old, new)
    output = run(project)
    assert "Computing second" in output and reason in output
    assert checksums(project / "data") == before


CLASS = """
from functools import cached_property
from galmass.book import stored
import own
class Base:
    def inherited(self): return 1
class Law(Base):
    table = {"slope": 2}
    def __call__(self): return 3 + self._private() + self.static() + self.kept + self.inherited()
    def _private(self): return 4
    @staticmethod
    def static(): return 5
    @cached_property
    def kept(self): return 6
@stored
def answer(): return Law()() + Law.table["slope"] + own.NUMBER
print(answer())
"""


def test_any_edit_to_a_class_or_to_a_readers_own_module_is_noticed(project):
    (project / "script.py").write_text(CLASS)
    (project / "own.py").write_text("NUMBER = 7")
    assert python(project, "script.py").stdout == "28\n"
    for count, file in enumerate(["script.py"] * 6 + ["own.py"], start=1):
        edit(project / file, f" {count}", f" {count}+100")
        assert python(project, "-B", "script.py").stdout == f"{28 + 100 * count}\n"


@pytest.mark.parametrize("body", ["other.SEED", "chapter('toy').SEED", "{'result': 1}"])
def test_what_a_key_or_a_folder_could_not_hold_is_refused(project, body):
    lines = ["from galmass.book import chapter, stored", "other = chapter('toy')", "@stored"]
    (project / "script.py").write_text("\n".join([*lines, f"def f(): return {body}", "f()"]))
    assert "GalmassError: " in python(project, "script.py").stderr


def test_compute_renews_prunes_and_follows_a_result_upstream(project):
    edit(project / "book/toy.md", "SEED = 1", "SEED = 2")
    galmass(project, "compute", "--check", "--only", "toy/", status=1)
    galmass(project, "compute", "--only", "toy/")
    assert len(list(project.glob("data/results/toy/*"))) == 2 and "Computing" not in run(project)
    (table,) = project.glob("data/results/toy/first-*/table.csv")
    table.write_text("x\n1\n")
    report = galmass(project, "compute", "--check", "--only", "toy/", status=1)
    assert "table.csv is missing or damaged" in report


def test_with_no_catalogue_an_old_result_is_never_passed_off_as_new(project):
    edit(project / "lib/galmass/analysis/deeper.py", "    return 2", "    return absent()")
    with (project / "lib/galmass/analysis/deeper.py").open("a") as module:
        module.write(
            "\nfrom galmass.catalogues.sources import real_file\n"
            "def absent(): return real_file('sami/CubeObs.csv')\n"
        )
    output = run(project)
    assert "total" not in output.split("Traceback")[0] and "run `galmass fetch`" in output
    assert "Not recomputed" in run(project, GALMASS_KEEP_STALE="1")
    galmass(project, "build", "--no-pdf")
    assert "Not recomputed" in (project / "_build/html/book/toy.html").read_text()


def test_the_shape_of_code_does_not_depend_on_the_version_of_python():
    tree = ast.parse('def f(x=None):\n    """Doc."""\n    return f"{x:{x}}"')
    assert "type_params" not in str(code.shape(tree)) and "Doc" not in str(code.shape(tree))
    assert code.shape(ast.parse("f(None)")) != code.shape(ast.parse("f()"))


def test_an_import_by_another_thread_does_not_stop_the_check_of_modules(monkeypatch):
    seen = []

    def import_meanwhile(name):
        monkeypatch.setitem(sys.modules, "imported_meanwhile", ast)
        seen.append(name)

    monkeypatch.setattr(code, "module_file", import_meanwhile)
    stored.check_modules()
    assert stored.__name__ in seen
