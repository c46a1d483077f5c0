"""Everything that a call of a stored function depends on, found by following its names."""

import dataclasses
import functools
import hashlib
import inspect
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from galmass.catalogues.sources import Catalogue, sources
from galmass.errors import GalmassError
from galmass.files import checksum
from galmass.paths import root
from galmass.store import code

#: Modules that find, check or write things, and cannot change a number.
PLUMBING = tuple(
    f"galmass.{name}"
    for name in (
        *("catalogues.sources", "catalogues.downloads", "gaussian.checks"),
        *("book", "errors", "files", "parallel", "paths", "store"),
    )
)
#: What Python adds to a class, under names that do not say so.
MADE = ("_abc_impl", "_fields", "_field_defaults")
#: What a difference in each part of a key means.
CHANGES = {
    "source": "the chapter's code has changed",
    "inputs": "a catalogue has changed",
    "package": "the code in lib/ or stan/ has changed",
    "libraries": "a pinned library has changed",
}


class Key:
    """``settings`` tell one result of a function from another; ``parts`` say if it is fresh.

    The settings are the arguments, and the chapter's variables that the function reads, itself or
    through the chapter's other functions.
    """

    def __init__(self, function: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
        self.catalogues: dict[str, Catalogue] = {}
        self._modules = {"numpy", "scipy"}
        self._sources: dict[Any, Any] = {}
        self._variables: dict[str, Any] = {}
        self.settings = {name: self._describe(value) for name, value in arguments.items()}
        self._follow(function)
        self.settings = dict(sorted(self._variables.items())) | self.settings
        modules = sorted(code.reached(self._modules, PLUMBING))
        libraries = {
            name.split(".")[0].lower().replace("sklearn", "scikit-learn") for name in modules
        }
        self.libraries = {name: pin for name, pin in _pins().items() if name in libraries}
        files = sorted({name for each in self.catalogues.values() for name in each.files})
        self.parts = {
            "source": code.digest(sorted(map(code.digest, self._sources.values()))),
            "inputs": code.digest([_file_checksum(name) for name in files]),
            "package": code.digest(list(filter(None, map(code.module_digest, modules)))),
            "libraries": code.digest(self.libraries),
        }

    def _describe(self, value: Any) -> Any:
        """A value as JSON that a person can read, with a digest in the place of bulk."""
        match value:
            case None | bool() | int() | str():
                return value
            case float():
                return float(f"{value:.12g}") if np.isfinite(value) else str(value)
            case np.generic():
                return self._describe(value.item())
            case Catalogue():
                if value.name not in self.catalogues:
                    self.catalogues[value.name] = value
                    self._sources[value] = self._describe(value.read)
                return f"<{value.name}>"
            case np.ndarray() if value.size > 12 and value.dtype.kind in "fiub":
                # Single precision, so that another machine's last digits do not count.
                rounded = (value.astype(float).round(10) + 0.0).astype("<f4")
                data = np.where(np.isnan(rounded), np.float32("nan"), rounded).tobytes()
                return f"<array {value.shape} {hashlib.sha256(data).hexdigest()[:16]}>"
            case np.ndarray() | pd.Index() | range():
                return self._describe(np.asarray(value).tolist())
            case pd.DataFrame() | pd.Series():
                table = pd.DataFrame(value).reset_index()
                columns = [self._describe([name, x.to_numpy()]) for name, x in table.items()]
                return f"<table of {len(table)} rows {code.digest(columns)}>"
            case functools.partial():
                return self._describe([value.func, value.args, value.keywords])
            case ModuleType(__name__="__main__") | FunctionType(__name__="chapter"):
                raise GalmassError(
                    "A stored function cannot reach into another chapter. Name what it needs "
                    'outside it, as in `fits = chapter("mass-relation").fits`.'
                )
            case ModuleType():
                self._modules.add(value.__name__)
                return f"<{value.__name__}>"
            case type() | np.ufunc():
                return self._follow(value)
            case Mapping():
                return {str(name): self._describe(x) for name, x in value.items()}
            case tuple() if hasattr(value, "_asdict"):
                self._follow(type(value))
                return self._describe(value._asdict())
            case list() | tuple():
                return [self._describe(each) for each in value]
            case set() | frozenset():
                return sorted(map(self._describe, value), key=str)
            case Path():
                return str(value)
        if dataclasses.is_dataclass(value):
            self._follow(type(value))
            return {
                f.name: self._describe(getattr(value, f.name)) for f in dataclasses.fields(value)
            }
        if inspect.ismethod(value):
            return self._describe([value.__func__, value.__self__])
        if callable(value) and hasattr(value, "__name__"):
            return self._follow(value)
        raise TypeError(f"A stored function cannot depend on a {type(value).__name__}: {value!r}.")

    def _follow(self, thing: Any) -> str:
        """Take in the code of a function or class, and return its name."""
        thing = inspect.unwrap(thing)
        module = getattr(thing, "__module__", None) or "numpy"
        if module != "__main__":
            self._modules.add(module)
        elif thing not in self._sources:
            self._sources[thing] = thing.__name__
            (self._follow_class if isinstance(thing, type) else self._follow_function)(thing)
        return f"<{thing.__name__}>"

    def _follow_class(self, kind: type) -> None:
        """Its bases, its constants, and the methods that the chapter wrote and no library did."""
        members = {"bases": kind.__bases__, "defaults": getattr(kind, "_field_defaults", {})}
        for name, member in vars(kind).items():
            member = inspect.unwrap(getattr(member, "fget", getattr(member, "func", member)))
            if inspect.isfunction(member):
                if member.__module__ == "__main__" and member.__code__.co_filename != "<string>":
                    members[name] = member
            elif not (name.startswith("__") or inspect.isdatadescriptor(member) or name in MADE):
                members[name] = member
        self._sources[kind] = self._describe(members)

    def _follow_function(self, function: Any) -> None:
        source, modules, names = code.definition(function.__code__, function.__code__.co_filename)
        self._modules |= modules
        defaults = self._describe([function.__defaults__, function.__kwdefaults__])
        enclosed = self._describe([cell.cell_contents for cell in function.__closure__ or ()])
        used = {}
        for name in sorted(names & function.__globals__.keys()):
            value = function.__globals__[name]
            is_code = callable(value) or isinstance(value, ModuleType)
            used[name] = self._describe(value)
            if not is_code:
                self._variables[name] = used[name]
        self._sources[function] = [source, defaults, enclosed, used]


@functools.cache
def _pins() -> dict[str, str]:
    """The pinned versions, and not the installed ones: a wheel must build with newer libraries."""
    text = "".join(path.read_text("utf-8") for path in sorted(root().glob("requirements*.txt")))
    return dict(sorted(re.findall(r"^([\w-]+)==([\w.]+)", text.lower(), re.MULTILINE)))


def _file_checksum(name: str) -> str:
    """A real file enters by its listed checksum, so that a fresh result needs no download."""
    return sources()[name].sha256 if name in sources() else checksum(root() / name)
