"""Models and fits for a person to read, as text or as HTML. Nothing here needs matplotlib."""

from sojourn.display.forms import fit_html, model_html, model_text

__all__ = ["fit_html", "model_html", "model_text"]
