import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sojourn.engine.columns import exponentials, half_tangents, logarithms

LOGS = np.append([-np.inf, -1e300, -720, 0, 709.7, 710, np.inf], np.linspace(-760, 720, 300_002))


@pytest.mark.parametrize("spoil", [False, True])
@pytest.mark.parametrize("layout", ["C", "F", "strided"])
def test_exponentials_are_numpys_over_the_whole_range(layout, spoil):
    logs = LOGS.reshape(-1, 3).copy("F" if layout == "F" else "C")
    logs = logs[:, :2] if layout == "strided" else logs
    before = logs.copy()
    with np.errstate(over="ignore"):
        assert_allclose(exponentials(logs, spoil), np.exp(before), rtol=1e-13, atol=5e-324)
    if not spoil:
        assert_array_equal(logs, before)


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int64])
def test_logarithms_of_any_table(kind):
    values = np.arange(1, 202, dtype=kind).reshape(3, -1).T
    assert_allclose(logarithms(values), np.log(values.astype(float)), rtol=5e-16)
    assert_allclose(logarithms(np.array([5e-324, np.nan])), [np.log(5e-324), np.nan], rtol=5e-16)


@pytest.mark.parametrize("widest", [4, 1e6, 1e300])
def test_half_tangents_give_the_cosine_and_the_sine(widest):
    drawn = np.random.default_rng(0).uniform(-widest, widest, 10_001)
    angles = np.r_[np.nan, np.pi * np.arange(-9, 10), drawn]
    tangents = half_tangents(angles)
    scale = 2 / (1 + tangents**2)
    assert_allclose(scale - 1, np.cos(angles), rtol=0, atol=1e-15)
    assert_allclose(scale * tangents, np.sin(angles), rtol=0, atol=1e-15)
