"""The changes that a chapter's prose invites, and a cell as it is once a reader has made one."""

import re

from galmass.book.chapters import CELL


def invitations(text: str) -> list[tuple[str, str]]:
    """The name and value in each "set `SEED = 2`" of a chapter's prose."""
    found = re.findall(r"[Ss]et\s+`(\w+)\s+=\s+([^`]+)`", CELL.sub("", text))
    return list(dict.fromkeys((name, " ".join(value.split())) for name, value in found))


def with_setting(source: str, name: str, value: str) -> str:
    """A cell as a reader leaves it who has accepted an invitation."""
    statement = rf"(?m)^{name} = (?:.*[\[({{]\n(?:\s.*\n)*[\])}}]|.*)"
    return re.sub(statement, lambda _: f"{name} = {value}", source, count=1)
