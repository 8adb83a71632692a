"""Sphinx builds these pages as a site: sphinx-build -W docs site"""

project = "sojourn"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3
suppress_warnings = ["misc.highlighting_failure"]  # Nothing colours CSV.
default_role = "code"
autodoc_typehints = "none"
napoleon_use_ivar = True
