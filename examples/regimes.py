"""Simulate a series that switches between three regimes, fit a model to it, and draw its states.

To redraw the README's picture: python examples/regimes.py docs/regimes.png
"""

import sys

from matplotlib.figure import Figure
from PIL import Image

import sojourn as sj

STATES = ["low", "middle", "high"]


def simulated():
    truth = sj.HMM(
        initial=[1, 0, 0],
        transitions=[[0.96, 0.03, 0.01], [0.03, 0.94, 0.03], [0.02, 0.04, 0.94]],
        emissions=sj.Gaussian(mean=[0, 1.8, 4], sd=[0.7, 0.8, 1.2]),
    )
    return truth.sample(400, seed=4).observations


def main(path="regimes.png"):
    series = simulated()
    model = sj.fit(sj.HMM(states=STATES, emissions=sj.Gaussian()), series).model

    figure = Figure(figsize=(9, 4), dpi=150, layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[5, 2])
    sj.plot.series(model, series, ax=top).set(xlabel="", ylabel="simulated value")
    sj.plot.probabilities(model, series, ax=bottom).get_legend().remove()
    figure.savefig(path)
    # With a palette, the file is a third of the size.
    Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
