"""Each chapter as a notebook for plain JupyterLab, made from its page and its cells.

The page gives the prose its references, citations and numbers. Prose that quotes a number becomes a
folded code cell, so that it follows the reader's own run.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from bs4 import BeautifulSoup, Tag
from nbformat import v4

from galmass.book import chapters
from galmass.book.page import UNNUMBERED, VALUE, with_numbers
from galmass.book.pdf import article_of, pandoc, tex_of
from galmass.paths import root

CELL = "GALMASSCELL"
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
OPENING = (
    "*Change a setting and choose Run All. The folded cells draw, check and write the text, so its "
    "numbers follow your run. This needs the `galmass` package: see [the front page](index.ipynb).*"
)


def write_notebook(site: Path, page: str, exhibits: dict[str, dict[str, Any]]) -> None:
    """Write site/notebooks/<stem>.ipynb, from the built page and the chapter's source."""
    text = (root() / f"{page}.md").read_text(encoding="utf-8")
    soup, article = article_of(site, page)
    numbers = {name: facts["number"] for name, facts in exhibits.items() if name in text}
    numbers |= {name: x["number"] for name, x in exhibits.items() if x["page"] == page}
    outputs = []
    for element in article.select("div.cell"):
        outputs.append(list(_outputs(element, exhibits, numbers)))
        element.replace_with(soup.new_tag("p", string=CELL))
    quoted = []
    spans = article.select("span.output.text_plain")
    for span, expression in zip(spans, chapters.QUOTED.findall(text), strict=True):
        quoted.append((" ".join(expression.split()), span.get_text()))
        span.replace_with(VALUE)
    first, *passages = _markdown(soup, article, page).split(CELL)
    title, _, first = first.strip().partition("\n")
    cells, values = (
        [v4.new_markdown_cell(f"{title}\n\n{OPENING}" if outputs else title)],
        iter(quoted),
    )
    if outputs:
        opening = (
            "# The book's numbers for the figures and tables.\nimport galmass.book.page as _page"
        )
        cells.append(_folded(f"{opening}\n\n_page.NUMBERS.update({numbers!r})"))
    cells += _prose(first, values)
    for cell, shown, passage in zip(chapters.cells(text), outputs, passages, strict=True):
        cells += [_code(cell, shown), *_prose(passage, values)]
    for count, each in enumerate(cells):
        each["id"] = f"cell-{count}"
    (site / "notebooks").mkdir(exist_ok=True)
    notebook = v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
    nbformat.write(notebook, site / "notebooks" / f"{Path(page).name}.ipynb")


def _outputs(cell: Tag, exhibits: dict[str, Any], numbers: dict[str, str]) -> Iterator[Any]:
    for element in cell.select(".cell_output [id], .cell_output pre, .cell_output .admonition"):
        if facts := exhibits.get(str(element.get("id"))):
            yield _shown(with_numbers(facts["plain"].replace(UNNUMBERED, facts["number"]), numbers))
        elif element.name == "pre":
            yield v4.new_output("stream", name="stdout", text=element.get_text())
        elif "admonition" in element.get_attribute_list("class"):
            yield _shown(f"> {element.get_text(' ', strip=True)}")


def _shown(markdown: str) -> Any:
    return v4.new_output("display_data", {"text/markdown": markdown})


def _folded(source: str, outputs: list[Any] | None = None) -> Any:
    metadata = {"jupyter": {"source_hidden": True}}
    return v4.new_code_cell(source, metadata=metadata, outputs=outputs or [])


def _code(cell: chapters.Cell, outputs: list[Any]) -> Any:
    if cell.tags & chapters.CLAIMS:
        body = re.sub(r"(?m)^(?=.)", "    ", cell.source)
        return _folded(f"# Check the text's claims.\nwith _page.checking():\n{body}")
    if cell.tags & chapters.FOLDED:
        return _folded(f"# Draw.\n{cell.source}", outputs)
    return v4.new_code_cell(cell.source, outputs=outputs)


def _prose(markdown: str, values: Iterator[tuple[str, str]]) -> Iterator[Any]:
    """Headings stay Markdown cells, for the table of contents, as does text with no numbers."""
    for passage in filter(None, map(str.strip, re.split(r"(?m)^(#{2,} \d.*)$", markdown))):
        if not (quoted := [next(values) for _ in range(passage.count(VALUE))]):
            yield v4.new_markdown_cell(passage)
            continue
        lambdas = "".join(f"    lambda: {expression},\n" for expression, _ in quoted)
        source = f'# Text.\n_page.prose(\n    r"""\n{passage}\n""",\n{lambdas})'
        for _, value in quoted:
            passage = passage.replace(VALUE, value, 1)
        yield _folded(source, [_shown(passage)])


def _markdown(soup: BeautifulSoup, article: Tag, page: str) -> str:
    """The article's prose, with links that work among the notebooks, and its references."""
    cited: set[str] = set()
    for link in article.select("a[href]"):
        address = str(link["href"]).partition("#")[0]
        if link.get("title") and address.endswith("references.html"):
            cited.add(str(link["title"]))
        if re.fullmatch(r"[\w./-]+\.html", address) and "records/" not in address:
            link.attrs = {"href": f"{Path(address).stem}.ipynb"}
        elif not address.startswith("http"):
            link.unwrap()
    for element in article.select(".math"):
        number, script = tex_of(soup, element)
        script.append(rf"\tag{{{number.strip('()')}}}" if number else "")
        element.replace_with(script)
        if element.name == "div":
            script.wrap(soup.new_tag("p"))
    for literal in article.select("code"):  # Sphinx splits it into words, which pandoc would keep
        literal.string = literal.get_text()
    for note in article.select(".admonition"):
        note.name, note.select(".admonition-title")[0].name = "blockquote", "strong"
    for listing in article.select("div.highlight"):
        listing.replace_with(soup.new_tag("pre", string=listing.get_text()))
    if cited:
        article.append(soup.new_tag("h2", string="References"))
        article.extend([soup.new_tag("p", string=reference) for reference in sorted(cited)])
    return pandoc(article, page, "--to=gfm-raw_html-tex_math_gfm+tex_math_dollars")
