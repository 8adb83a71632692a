import runpy
import subprocess
import sys
from base64 import b64decode
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
from matplotlib import pyplot

import sojourn as sj
from tests.emissions.catalogue import hmm

NAMES = ["<script>1</script>", '"><b>$雨$']


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_names_stay_text():
    frame = pd.DataFrame({NAMES[1]: [0, 1, None, 9, 8, 1, 0, 7]})
    fit = sj.fit(hmm(sj.Poisson([1, 8])).rename(NAMES), frame)
    html = sj.plot.report(fit, frame, title=NAMES[0])
    page = Page(html)
    assert html.isascii() and not page.tags & {"script", "b", "link"} and not pyplot.get_fignums()
    assert all(name in page.text for name in NAMES)
    assert len(page.sources) == 7
    pictures = [b64decode(each.removeprefix("data:image/svg+xml;base64,")) for each in page.sources]
    assert set(NAMES) <= set(ElementTree.fromstring(pictures[1]).itertext())

    for shown in map(Page, [fit._repr_html_(), fit.model._repr_html_()]):
        assert not shown.tags & {"script", "b"} and all(name in shown.text for name in NAMES)


def test_a_refused_picture_gives_its_reason():
    page = sj.plot.report(hmm(sj.Likelihoods()), pd.DataFrame([[0.9, 0.1], [0.2, 0.8]]))
    assert page.count("With Likelihoods, a state") == 1


def test_without_matplotlib_models_print_and_pictures_say_what_to_install():
    script = (
        "import sys; sys.modules['matplotlib'] = None; import sojourn as sj; "
        "print(sj.MarkovChain(1, [1], [[1]])); sj.plot"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "MarkovChain with 1 state" in done.stdout
    assert done.stderr.endswith("Install it with: pip install matplotlib\n")


def test_the_readmes_picture_is_small(tmp_path):
    runpy.run_path(Path(__file__).parents[2] / "examples/regimes.py")["main"](tmp_path / "a.png")
    assert (tmp_path / "a.png").stat().st_size < 60_000
