import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sojourn.engine.columns import exponentials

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
