"""Tables as aligned text and as HTML, in which every name is escaped."""

from html import escape
from typing import Any

from sojourn.display.tables import Table, tables


def heading(model: Any) -> str:
    count = len(model.states)
    return f"{type(model).__name__} with {count:,} state{'s' * (count > 1)}"


def table_text(table: Table) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*table.rows, strict=True))
    lines = (
        [name.ljust(first), *map(str.rjust, cells, widths, strict=True)]
        for name, *cells in table.rows
    )
    return "\n".join([table.title, *("  " + "  ".join(line) for line in lines)])


def table_html(table: Table) -> str:
    headings, *rows = ([escape(cell) for cell in row] for row in table.rows)
    head = "".join(f'<th scope="col">{cell}</th>' for cell in headings)
    body = "".join(
        f'<tr><th scope="row">{name}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'
        for name, *cells in rows
    )
    caption = (
        f'<caption style="caption-side: top; text-align: left; white-space: nowrap">'
        f"{escape(table.title)}</caption>"
    )
    return f"<table>{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def model_text(model: Any) -> str:
    if model.lacking:
        return repr(model)
    return "\n\n".join([heading(model), *map(table_text, tables(model))])


def model_html(model: Any) -> str:
    if model.lacking:
        return _without_mathematics(f"<pre>{escape(repr(model))}</pre>")
    parts = [f"<p><strong>{escape(heading(model))}</strong></p>", *map(table_html, tables(model))]
    return _without_mathematics("".join(parts))


def fit_html(fit: Any) -> str:
    lines = "<br>".join(map(escape, repr(fit).splitlines()))
    return _without_mathematics(f"<p>{lines}</p>") + model_html(fit.model)


def _without_mathematics(html: str) -> str:
    """A notebook would otherwise typeset what lies between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
