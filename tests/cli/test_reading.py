"""A file as people save it gives the clean file's values, or a message that names the cause."""

import gzip
import re
from itertools import product
from pathlib import Path

import pytest

import sojourn as sj
from sojourn.cli.opening import held
from sojourn.cli.reading import quotes, source
from sojourn.cli.reading.choices import Choices, DateOrder, DecimalMark, EmptyLines

CLEAN = "day,level,site\n1,1.5,Zürich\n2,-2.25,Genève\n3,1300,Bern\n"
LEVELS = [1.5, -2.25, 1300]


def read(content, emissions=None, **choices):
    Path("data.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    given = Choices(["level"])._replace(**choices)
    model = sj.HMM(states=1, emissions=emissions or sj.Gaussian())
    return held("test", Path("data.csv"), given, model, per_state=0)


def values(content, emissions=None, **choices):
    data = read(content, emissions, **choices)
    with data.naming_lines():
        return data.frame.to_series().gather(data.rows_of(range(data.rows))).to_list()


def levels(*cells, separator="\t"):
    return f"day{separator}level\n" + "".join(f"{i}{separator}{c}\n" for i, c in enumerate(cells))


def dated(*times):
    return "when\tlevel\n" + "".join(f"{time}\t{i}\n" for i, time in enumerate(times))


SPELLINGS = {
    **{name: CLEAN.encode(name) for name in ["utf-8-sig", "utf-16"]},
    **{repr(end): CLEAN.replace("\n", end) for end in ["\r\n", "\r", "\r\r\n", "\n\n", ",\n"]},
    **{repr(mark): CLEAN.replace(",", mark) for mark in ["\t", ";", "|", " , "]},
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "no last line end": CLEAN.strip(),
    "title": "Lake levels\n" + CLEAN,
    "title with commas": "Levels, by day, in cm\n\n" + CLEAN,
    "padded title": "Level,,\n,,\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n2", "\n,,\n  \n2"),
    "header case": CLEAN.replace("level", " LEVEL "),
    "remarks": CLEAN.replace("\n2", "\n# moved\n2") + "\nSource: a gauge\n",
    "space before a quote": CLEAN.replace("Zürich", ' "Zürich"'),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_of_a_file(content):
    assert values(content) == LEVELS
    assert values(content, sj.Categorical(), columns=["site"]) == ["Zürich", "Genève", "Bern"]


@pytest.mark.parametrize("word", ["Gaë Rälô-Luçvînä", "Нони", "晴", "👨‍🔧 ✅", "−16"])
def test_utf8_is_not_taken_for_a_code_page(word):
    assert values("level\n" + f"{word}\nsun\n" * 9, sj.Categorical()) == [word, "sun"] * 9


@pytest.mark.parametrize(
    "content",
    [
        "level\n1.5\n-2.25\n1300\n\n\n",
        "level\n1,5\n-2,25\n1300\n",
        'level\n"1,5"\n"-2,25"\n1300\n',
        "# made, by hand\n# today\nlevel\n1.5\n-2.25\n1300\n",
        "# level\n1.5\n-2.25\n1300\n",
    ],
)
def test_one_column_needs_no_name(content):
    assert values(content, columns=()) == LEVELS


def test_a_code_page_is_named():
    content = "level\nНони\n".encode("cp1251")
    assert values(content, sj.Categorical(), encoding="windows-1251") == ["Нони"]
    with pytest.raises(sj.SojournError, match="--encoding runes is not known"):
        values(content, encoding="runes")


def test_numbers_need_no_header():
    assert values("1.5\n-2.25\n1300\n", columns=None) == LEVELS
    assert values("1,2\n3,4\n", columns=["2"]) == [2, 4]


def test_an_empty_line_in_one_column_is_asked_about():
    content = "level\n1\n\n2\n\n"
    with pytest.raises(sj.SojournError, match=r"line 3 is empty.*--empty-lines"):
        values(content)
    assert values(content, empty_lines=EmptyLines.MISSING) == [1, None, 2]
    assert values(content, empty_lines=EmptyLines.SKIP) == [1, 2]
    assert values('level\n1\n""\n2\n') == [1, None, 2]


def test_rows_may_leave_off_empty_cells():
    assert values("day,level,note\n1,5\n2\n3,7,wet\n") == [5, None, 7]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (levels("1,234.5", "2"), [1234.5, 2]),
        (levels("1.234,5", "2"), [1234.5, 2]),
        (levels("1\u00a0234", "−2", "+1e3"), [1234, -2, 1000]),
        (levels("1.234", "NA", "", "NaN", "null"), [1.234, None, None, None, None]),
        (levels("1,234", "5", separator=";"), [1.234, 5]),
        (levels("1.234", "0.5", separator=";"), [1.234, 0.5]),
    ],
)
def test_spellings_of_numbers(content, expected):
    assert values(content) == expected


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [(levels("1,234"), 1234, 1.234), (levels("1.234", separator=";"), 1.234, 1234)],
)
def test_a_doubtful_mark_is_asked_about(content, point, comma):
    with pytest.raises(sj.SojournError, match=r"line 2.*--decimal"):
        values(content)
    assert values(content, decimal=DecimalMark.POINT) == [point]
    assert values(content, decimal=DecimalMark.COMMA) == [comma]


def test_symbols():
    assert values(levels("NA", "null", "", " a "), sj.Categorical()) == ["NA", "null", None, "a"]
    assert values(levels("10", "9"), sj.Categorical()) == [10, 9]
    assert values(levels("007", "7"), sj.Categorical()) == ["007", "7"]
    assert values(levels('5" pipe', "b", '6" pipe'), sj.Categorical()) == [
        '5" pipe',
        "b",
        '6" pipe',
    ]


@pytest.mark.parametrize(
    "newest_first",
    [
        ("10", "9", "-1"),
        ("10,5", "9,25", "1"),
        ("1700000000000000002", "1700000000000000001", "1700000000000000000"),
        ("2024-02-01", "2024/1/13", "2023.12.31"),
        ("01.02.2024", "13.01.2024", "31.12.2023"),
        ("2/1/24", "1/13/24", "12/31/99"),
        ("01/03/2024", "01/02/2024", "01/01/2024"),
        ("Thursday, February 1st, 2024", "13 Jan 2024", "31-DEC-23"),
        ("2024-02", "Jan 2024", "12/2023"),
        ("2012-01", "2011-12", "2011-02"),
        ("2024Q1", "Q4 2023", "2023-Q3"),
        ("2024-01-01T01:00:00.5Z", "2024-01-01 01:00", "2024-01-01T02:00:00+02:00"),
        ("2024-02-01", "2024-01-13", "2023-12-31"),
        ("2024-02-01", "2024-01-13 10:00", "2024-01-13"),
        ("2024-01-01 10:00", "2024-01-01 09:59", "2023-12-31 23:00"),
        ("2024-01-01T00:00:01Z", "2024-01-01T00:00:00.5Z", "2024-01-01T00:00:00Z"),
        ("2024-10-27 02:10:00+01:00", "2024-10-27 02:50:00+02:00", "2024-10-27 02:10:00+0200"),
        ("1:00 PM", "12:30 PM", "12:45 AM"),
    ],
)
def test_spellings_of_times(newest_first):
    assert values(dated(*newest_first), time="when") == [2, 1, 0]


@pytest.mark.parametrize("scanned", [1, 3, 1000])
def test_quotes_are_regular_just_where_the_grammar_of_csv_says(monkeypatch, scanned):
    monkeypatch.setattr(quotes, "SCANNED_BYTES", scanned)
    cell = r'("([^"]|"")*"|[^",\n]*)'
    grammar = re.compile(f"{cell}([,\\n]{cell})*")
    for text in map("".join, product('a",\n', repeat=5)):
        assert quotes.is_regular(memoryview(text.encode()), ",") == bool(grammar.fullmatch(text))


@pytest.mark.parametrize("header", ['"","site","level"', '"a","a","level"', '"","","level"'])
def test_every_word_in_quotes(header):
    assert values(f'{header}\n"1","a, b",1.5\n"2","""c""",3\n') == [1.5, 3]


@pytest.mark.parametrize("again", ["é", " é ", "e\u0301"])
@pytest.mark.parametrize("by", [["id"], ["id", "site"]])
def test_mingled_sequences_that_share_their_times(again, by):
    rows = [("é", "14.1.2024"), ("b", "14.1.2024"), ("b", "13.1.2024"), (again, "13.1.2024")]
    lines = "".join(f"{name},{day},x,{level}\n" for level, (name, day) in enumerate(rows))
    assert values(f"id,day,site,level\n{lines}", by=by, time="day") == [3, 0, 2, 1]


@pytest.mark.parametrize("blank", ["", '""', " "])
def test_a_row_that_names_no_sequence(blank):
    with pytest.raises(sj.SojournError, match=r"line 3, column 'id'.*is empty"):
        values(f"id,level\na,1\n{blank},2\n", by=["id"])


def test_day_or_month_first_is_asked_about():
    content = dated("01/02/2024", "02/01/2024")
    with pytest.raises(sj.SojournError, match=r"line 2.*'01/02/2024'.*--dates"):
        values(content, time="when")
    assert values(content, time="when", dates=DateOrder.DAY_FIRST) == [1, 0]
    assert values(content, time="when", dates=DateOrder.MONTH_FIRST) == [0, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (dated("2024-01-01", "2024-02-30"), "line 3.*'2024-02-30' is not a time"),
        (dated("2024-01-01", "0024-01-02"), "line 3.*'0024-01-02' is not a time"),
        (dated("2024-01-01 10:10", "2024-01-01 10:2"), "line 3.*10:2' is not a time"),
        (dated("2024-01-01T10:10:00Z", "2024-01-01T10:10:3Z"), "line 3.*3Z' is not a time"),
        (dated("early", "late"), "line 2.*'early' is not a time"),
        (dated("1", "", "2"), "line 3.*is empty"),
        (dated("1", "2", "1"), "line 4.*repeats an earlier time"),
        (dated("31/12/55", "31/12/95"), "century"),
    ],
)
def test_bad_times(content, message):
    with pytest.raises(sj.SojournError, match=message):
        values(content, time="when")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("day,level\n", "no rows"),
        (CLEAN.encode("cp1252"), r"not text in utf-8, near .*Z\\xfcrich.*--encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0), "not text"),
        ("day,height\n1,2\n", "no column 'level'.*'day', 'height'"),
        ("a,a,a_duplicated_0\n1,2,3\n", "no column 'level'"),
        ("level,level\n1,2\n", "2 columns named"),
        ('Title\n\nnote,level\n"a\nb",1\n\nc,12 cm\n', "line 7, column 'level': '12 cm' is not a"),
        (levels("1.5", "2,5", "3.5"), "line 3.*'2,5' is not a number"),
        (CLEAN + "4,1,5,Bern\n", "line 5.*more cells"),
        (CLEAN + '4,1,"Bern\n5,1,Chur\n', "line 5.*quote"),
        (CLEAN + CLEAN, "line 5.*header is repeated"),
        (CLEAN + "Total,1299.25,\n", "line 5.*totals"),
        (CLEAN + ",1299.25,\n", "line 5.*totals"),
    ],
)
def test_bad_files(content, message):
    with pytest.raises(sj.SojournError, match=message):
        values(content)


def test_an_accent_may_follow_its_letter():
    joined, apart = "caf\u00e9", "cafe\u0301"
    assert values(levels(joined, apart), sj.Categorical()) == [joined, joined]
    for known in (joined, apart):
        family = sj.Categorical(symbols=[known, "tea"])
        assert values(levels(joined, apart, ""), family) == [known, known, None]


def test_every_mix_of_line_ends(monkeypatch):
    monkeypatch.setattr(source, "SCANNED_BYTES", 2)
    for text in map(bytes, product(b"a\r\n", repeat=6)):
        assert source.with_line_feeds(text) == re.sub(rb"\r{0,3}\n|\r", b"\n", text)
