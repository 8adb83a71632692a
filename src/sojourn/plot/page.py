"""One self-contained page about a model and its data."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator
from html import escape
from io import BytesIO
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from sojourn._version import __version__
from sojourn.display import forms, tables
from sojourn.errors import SojournError
from sojourn.learning import Fit
from sojourn.plot import checks, diagram, effects, fits, histogram, style, timeline
from sojourn.plot.reading import Column, Reading
from sojourn.plot.window import window

_MOST_COLUMNS = 6
# Text stays text, in the reader's fonts, and the same input gives the same bytes.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "sojourn"}
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }}
h1, p, figcaption {{ overflow-wrap: anywhere; }}
h2 {{ margin-top: 2.5rem; border-bottom: 1px solid #ddd; }}
section {{ display: flex; flex-wrap: wrap; gap: 1.5rem 2rem; align-items: flex-start; }}
section > div {{ max-width: 100%; overflow-x: auto; }}
section > p, figure.wide {{ flex: 0 0 100%; margin: 0; }}
figure {{ flex: 0 1 max(50% - 1rem, 20rem); margin: 0; break-inside: avoid; }}
img {{ width: 100%; }}
figcaption, footer, .absent {{ color: #555; font-size: 0.875rem; }}
footer {{ margin-top: 3rem; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
caption {{ font-weight: 600; }}
th, td {{ padding: 0.2rem 0.7rem; text-align: right; white-space: nowrap;
         border-bottom: 1px solid #e5e5e5; }}
th {{ font-weight: 500; }}
th:first-child {{ text-align: left; padding-left: 0; }}
</style>
</head>
<body>
<h1>{title}</h1>
{body}
<footer>Made with sojourn {version}.</footer>
</body>
</html>
"""


def report(model: Any, data: Any, title: str = "Hidden Markov model") -> str:
    """One HTML page with a model's values and its pictures of the data.

    The page has no scripts and loads nothing. A picture that does not suit the model is replaced
    by the reason.

    Parameters
    ----------
    model : HMM, MarkovChain or Fit
        A fit adds its criteria, notes and convergence.
    data : array, list, string, frame or Sequences
    title : str

    Returns
    -------
    str
        All in ASCII, so it can be written in any common encoding.

    Examples
    --------
    >>> import sojourn as sj
    >>> counts = [3, 5, 4, 2, 14, 11, 13, 12, 4, 3]
    >>> fit = sj.fit(sj.HMM(states=2, emissions=sj.Poisson()), counts)
    >>> "<h1>Calls &amp; texts</h1>" in sj.plot.report(fit, counts, title="Calls & texts")
    True
    """
    reading, fit = Reading(model, data), model if isinstance(model, Fit) else None
    columns = [reading.column(name) for name in reading.names[:_MOST_COLUMNS]]
    given = fit.model if fit else model
    sections = {
        "The model": _model(reading, given),
        "The states in the data": _decoding(reading, columns),
        "How well it fits": _checks(reading, columns, fit),
    }
    parts = list(map(_paragraph, _overview(reading, given, fit)))
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for heading, content in sections.items():
            # Several pictures may be left out for one reason, which is given once.
            parts += [f"<h2>{heading}</h2>", "<section>", *dict.fromkeys(content), "</section>"]
    page = _PAGE.format(title=escape(str(title)), body="\n".join(parts), version=__version__)
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _overview(reading: Reading, model: Any, fit: Fit | None) -> Iterator[str]:
    offsets, score = reading.layout.offsets, model.log_likelihood(reading.data)
    sequences = f"{len(offsets) - 1:,} sequence{'s' * (len(offsets) > 2)}"
    yield f"{forms.heading(model)}, on {offsets[-1]:,} rows in {sequences}."
    yield f"The log-likelihood of this data is {score:,.2f}."
    if len(reading.names) > _MOST_COLUMNS:
        yield f"The pictures show the first {_MOST_COLUMNS} of {len(reading.names)} columns."
    if fit:
        yield "The fit: " + " ".join(f"{line.rstrip('.')}." for line in repr(fit).splitlines())


def _model(reading: Reading, given: Any) -> Iterator[str]:
    model = reading.model
    yield from map(_table, tables.tables(given))
    held = effects.typical(model, reading.arranged.table)
    caption = "The moves between states" + f", at {effects.stated(held)}" * bool(held)
    yield _picture(caption, style.SQUARE, diagram.transitions, model, held or None)
    for name in list(held)[:_MOST_COLUMNS]:
        caption = f"The long-run share of each state, as {name} varies"
        yield _picture(caption, style.PLAIN, effects.effect, model, reading.data, name)


def _decoding(reading: Reading, columns: list[Column]) -> Iterator[str]:
    shown, states, path = window(reading), reading.states, reading.path
    begins = np.append(True, np.diff(path) != 0)
    begins[reading.layout.offsets[:-1]] = True
    rows, stays = (np.bincount(each, minlength=len(states)) for each in (path, path[begins]))
    usage = {"rows": rows, "share": rows / len(path), "stays": stays}
    usage["mean stay"] = rows / np.maximum(stays, 1)
    yield _table(tables.by_state("On the most probable path", states, usage.items()))
    for column in columns:
        caption = f"Each row's {column.name}, coloured by its state on the most probable path"
        yield _picture(caption, style.WIDE, timeline.draw_series, reading, column, shown)
    caption = "The probability of each state, given the whole sequence"
    yield _picture(caption, style.WIDE, timeline.draw_probabilities, reading, False, shown)


def _checks(reading: Reading, columns: list[Column], fit: Fit | None) -> Iterator[str]:
    for name, column in zip(reading.names, columns, strict=False):
        caption = f"The states' distributions of {column.name}, which should add up to the data's"
        yield _picture(caption, style.PLAIN, histogram.draw_densities, reading, column)
        for kind, caption in {
            "qq": f"The residuals of {column.name}, which should follow the line",
            "acf": "Their autocorrelation, which should mostly stay in the band",
        }.items():
            yield _picture(caption, style.PLAIN, checks.draw_residuals, reading, name, kind)
    if fit:
        yield _picture("The steps of the fit", style.PLAIN, fits.convergence, fit)


def _paragraph(words: str) -> str:
    return f"<p>{escape(words)}</p>"


def _table(table: tables.Table) -> str:
    return f"<div>{forms.table_html(table)}</div>"


def _picture(caption: str, size: tuple[float, float], draw: Callable[..., Any], *of: Any) -> str:
    figure, image = Figure(size, layout="constrained"), BytesIO()
    try:
        draw(*of, ax=figure.add_subplot())
    except SojournError as error:
        return f'<p class="absent">A picture is left out. {escape(str(error))}</p>'
    figure.savefig(image, format="svg", dpi=150, bbox_inches="tight", metadata={"Date": None})
    source, caption = b64encode(image.getvalue()).decode(), escape(caption)
    return (
        f'<figure class="{"wide" if size is style.WIDE else "narrow"}">'
        f'<img alt="{caption}" src="data:image/svg+xml;base64,{source}">'
        f"<figcaption>{caption}.</figcaption></figure>"
    )
