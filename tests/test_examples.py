import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_vowels_and_consonants_get_a_state_each(capsys):
    runpy.run_path(str(EXAMPLES / "vowels.py"), run_name="__main__")
    groups = [set(line.split()[2:]) for line in capsys.readouterr().out.splitlines()[-2:]]
    vowels, consonants = groups if "e" in groups[0] else groups[::-1]
    assert vowels >= set("aeiou")
    # The text differs between releases of Python, and a rare letter may fall either way.
    assert consonants >= set("bcdfhlmnprstvw")
