"""Digests of code that ignore comments, docstrings and layout, and follow imports."""

import ast
import dis
import hashlib
import importlib.util
import json
import linecache
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from galmass.paths import root

PACKAGE = Path(__file__).resolve().parents[1]
STAN_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


def digest(content: Any) -> str:
    """Sixteen hexadecimal digits that stand for any JSON value."""
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def shape(node: Any) -> Any:
    """A syntax tree as JSON, without docstrings, and the same under every version of Python."""
    if isinstance(node, list):
        return [shape(each) for each in node if not _says_nothing(node, each)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {name: shape(x) for name, x in ast.iter_fields(node) if x is not None and x != []}
    return [type(node).__name__, fields]


def _says_nothing(siblings: list[Any], node: Any) -> bool:
    match node:
        case ast.Expr(value=ast.Constant(value=str())):
            return True
        case ast.Constant(value=""):  # Python 3.12 pads some f-strings with these
            return any(isinstance(each, ast.FormattedValue) for each in siblings)
    return False


@cache
def definition(code: CodeType, file: str) -> tuple[str, set[str], set[str]]:
    """A digest of a function less its decorators, its imports, and the global names that it reads.

    Lambdas on one line come together.
    """
    found = _definitions("".join(linecache.getlines(file)), code.co_name)
    trees = [node for line, node in found if line == code.co_firstlineno] or _recognise(code)
    steps = (x for each in _nested(code) for x in dis.get_instructions(each))
    names = {x.argval for x in steps if x.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return digest(shape(trees)), set().union(*map(imports, trees)), names


@cache
def _definitions(text: str, name: str) -> list[tuple[int, ast.AST]]:
    found: list[tuple[int, ast.AST]] = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Lambda) and name == "<lambda>":
            found.append((node.lineno, node))
        elif isinstance(node, ast.FunctionDef) and node.name == name:
            line = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            node.decorator_list = []
            found.append((line, node))
    return found


def _recognise(code: CodeType) -> list[ast.AST]:
    """Python's own prompt keeps no source, so look for a chapter's function that does the same."""
    steps = _steps(code)
    for path in sorted((root() / "book").rglob("*.md")):
        for cell in re.findall(
            r"```\{code-cell\}.*\n(?::.*\n)*((?s:.*?))```", path.read_text("utf-8")
        ):
            if code.co_name.strip("<>") in cell:
                for _, node in _definitions(cell, code.co_name):
                    if steps in map(_steps, _nested(compile(ast.unparse(node), "", "exec"))):
                        return [node]
    return [ast.Constant(repr(steps))]


def _steps(code: CodeType) -> list[Any]:
    """A function's instructions, less what depends on the code that was compiled beside it."""
    steps: list[Any] = []
    for part in _nested(code):
        for x in dis.get_instructions(part):
            steps += ["label"] * x.is_jump_target
            operand = part.co_consts[x.arg or 0] if x.opname == "KW_NAMES" else x.argval
            if x.opcode in dis.hasjrel or isinstance(operand, CodeType):
                operand = None
            if x.opname not in ("PUSH_NULL", "EXTENDED_ARG", "NOP"):
                steps.append((x.opname.replace("METHOD", "ATTR"), operand))
    return steps


def _nested(code: CodeType) -> Iterator[CodeType]:
    """This code, and that of every function and comprehension inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def imports(tree: ast.AST, package: str = "galmass") -> set[str]:
    """The modules that a syntax tree imports, by their absolute names."""
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            parent = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for child in (f"{parent}.{alias.name}" for alias in node.names):
                names.add(child if module_file(child) else parent)
    return names


@cache
def module_file(name: str) -> Path | None:
    """The file of one of this package's modules, or of a reader's own beside their notebook."""
    top, *parts = name.split(".")
    place = PACKAGE.joinpath(*parts) if top == "galmass" else Path.cwd().joinpath(top, *parts)
    for path in (place / "__init__.py", place.with_suffix(".py")):
        # By listing, since on some file systems ``Sample`` would open sample.py.
        if path.is_file() and path in path.parent.iterdir():
            return path
    return None


def reached(modules: Iterable[str], skip: tuple[str, ...] = ()) -> set[str]:
    """These modules and all that ours import, less those whose names start with a ``skip``."""
    found: set[str] = set()
    waiting = set(modules)
    while waiting := {name for name in waiting - found if not name.startswith(skip)}:
        found.add(name := waiting.pop())
        if path := module_file(name):
            waiting |= _scan(path.read_bytes(), path, name)[1]
    return found


def module_digest(name: str) -> str:
    """A digest of a module, and of the project's files that it lists in ``READS``."""
    if not (path := module_file(name)):
        return ""
    code, _, patterns = _scan(path.read_bytes(), path, name)
    files = [file for pattern in patterns for file in sorted(root().glob(pattern))]
    return digest([code, *(_words(file) for file in files if file.is_file())])


def _words(path: Path) -> str:
    text = path.read_text(encoding="utf-8")
    return " ".join((STAN_COMMENT.sub("", text) if ".stan" in path.name else text).split())


@cache
def _scan(source: bytes, path: Path, name: str) -> tuple[str, set[str], tuple[str, ...]]:
    tree, reads = ast.parse(source, path), ()
    for node in tree.body:
        match node:
            case ast.Assign(targets=[ast.Name(id="READS")]):
                reads = ast.literal_eval(node.value)
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    return digest(shape(tree)), imports(tree, package), reads
