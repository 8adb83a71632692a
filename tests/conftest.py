from pathlib import Path

import pytest

# So that a failed comparison in shared test code shows its values.
pytest.register_assert_rewrite("tests.engine.problems", "tests.large.same")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data with known answers, which is not ours to distribute."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not (folder / "references.json").is_file():
        pytest.skip(f"The reference data is not part of the repository, and is not in {folder}.")
    return folder
