"""Files other than CSV."""

import gzip
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import sojourn as sj

COUNTS = sj.Poisson([1, 20], columns="n")
BASES = sj.Categorical([[0.49, 0.01, 0.01, 0.49], [0.01, 0.49, 0.49, 0.01]], "ACGT")


def states(result):
    return result.table["state"].to_list()


def workbook(*rows):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in rows:
        sheet.append(row)
    book.save("data.xlsx")


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.tsv.gz", "t\tn\n1\t1\n2\t20\n", ""),
        ("a.txt", "1\n20\n", ""),
        ("a.txt", "1 20\n", ""),
        ("a.txt", "# n\n1.0e+00\n2.0e+01\n", ""),
        ("a.txt", "  t   n\n  1   1\n  2  20\n", ""),
        ("a.dat", "5 1\n6 20\n", "-c 2"),
        ("a.txt", "note\tn\nall quiet\t1\nbusy\t20\n", ""),
    ],
)
def test_text(run, save, folder, name, text, options):
    save(COUNTS)
    (folder / name).write_bytes(gzip.compress(text.encode()) if "gz" in name else text.encode())
    assert states(run(f"decode model.json {name} {options}")) == [0, 1]


def test_words_and_letters(run, save, folder):
    save(BASES)
    (folder / "a.txt").write_text("A\nC\n")
    assert "--format words" in run("decode model.json a.txt").err
    assert states(run("decode model.json a.txt --format words")) == [0, 1]
    (folder / "a.txt").write_text("AC\nGx\n")
    assert "letter 4" in run("decode model.json a.txt --format letters").err


def test_parquet(run, save):
    save(COUNTS)
    days = [date(2024, 1, day) for day in (3, 2, 1)]
    pl.DataFrame({"day": days, "n": [20, 1, 1], "tags": [[1]] * 3}).write_parquet("a.parquet")
    assert states(run("decode model.json a.parquet")) == [1, 0, 0]
    stays = run("decode model.json a.parquet --time day --segments").out
    assert stays.splitlines()[1] == "0,2024-01-01,2024-01-02,2"
    pl.DataFrame({"n": [1, -1]}).write_parquet("a.parquet")
    assert "a.parquet, row 2, column 'n'" in run("decode model.json a.parquet").err


def test_a_name_in_parquet_is_no_pattern(run, save):
    save(COUNTS)
    pl.DataFrame({"^x.*$": ["a", "a", "b"], "n": [20, 20, 1]}).write_parquet("a.parquet")
    found = run("decode model.json a.parquet --by ^x.*$").out
    assert found.splitlines() == ["^x.*$,n,state", "a,20,1", "a,20,1", "b,1,0"]


def test_excel(run, save):
    save(COUNTS)
    rows = [["Calls"], [], ["day", "N"], [datetime(2024, 1, 2), 20], [datetime(2024, 1, 1), 1]]
    workbook(*rows)
    line = "decode model.json data.xlsx --time day --sheet data"
    assert run(line).out == "day,N,state\n2024-01-02,20,1\n2024-01-01,1,0\n"
    assert "'Sheet', 'Data'" in run("decode model.json data.xlsx").err
    workbook(*rows, [datetime(2024, 1, 3), "#DIV/0!"])
    assert "line 6, column 'N': '#DIV/0!' is not a number" in run(line).err


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (np.array([1, 20], ">i2"), ""),
        (np.array([[5, 1], [6, 20]], np.float16), "-c 2"),
        (np.array([(b"a", 1), (b"b", 20)], [("w", "S1"), ("n", int)]), ""),
    ],
)
def test_numpy(run, save, array, options):
    save(COUNTS)
    np.save("a.npy", array)
    np.savez("a.npz", first=array, second=[0])
    assert states(run(f"decode model.json a.npy {options}")) == [0, 1]
    assert states(run(f"decode model.json a.npz --sheet first {options}")) == [0, 1]
    assert "--sheet" in run("decode model.json a.npz").err


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([1, None]), "objects are never loaded"),
        (np.ones((2, 2, 2)), "shape (2, 2, 2)"),
        (np.ones(0), "no values"),
        (np.ones(2, complex), "complex"),
    ],
)
def test_unusable_arrays(run, array, message):
    np.save("a.npy", array)
    assert message in run("fit a.npy -k 1").err


def test_fasta_to_bed(run, save, folder):
    save(BASES, states=["AT rich", "GC"], transitions=[[0.9, 0.1], [0.1, 0.9]])
    (folder / "a.fa").write_bytes(b">chr1 first\r\nATaNt\r\nGCgc\r\n>empty\r\n>chr2\r\nCC\r\n")
    bed = "chr1\t0\t5\tAT_rich\nchr1\t5\t9\tGC\nchr2\t0\t2\tGC\n"
    assert run("decode model.json a.fa --segments").out == bed
    run("decode model.json a.fa -o a.bed")
    assert (folder / "a.bed").read_text() == bed
    assert run("decode model.json a.fa").table.row(9) == ("chr2", 1, "C", "GC")
    (folder / "a.fa").write_text(">chr1\nAC!\n")
    assert "position 3 of 'chr1'" in run("decode model.json a.fa").err


@pytest.mark.parametrize(("letters", "symbols"), [("ACgtNn", "ACGT"), ("MKNXlE", "EKLMN")])
def test_n_is_missing_except_in_a_protein(run, folder, letters, symbols):
    (folder / "a.fasta").write_text(f">a\n{letters}\n")
    run("fit a.fasta -k 1 -o m.json")
    assert sj.load("m.json").emissions.symbols == tuple(symbols)


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "xlsx", "npy", "npz", "fasta"])
@pytest.mark.parametrize("content", ["", "n\n1\n", "PK\x03\x04"])
def test_a_file_that_is_not_what_its_name_says(run, folder, suffix, content):
    (folder / f"a.{suffix}").write_text(content)
    result = run(f"fit a.{suffix} -k 1")
    assert result.status == 1
    assert f"a.{suffix}" in result.err


@pytest.mark.parametrize(
    "text",
    [
        "1, 20\n",
        "[1, 20]",
        "day n\n2024-01-01 1\n2024-01-02 20\n",
        '"site name" "n"\n"Lake Como" 1\n"Bern" 20\n',
    ],
)
def test_text_as_programs_print_it(run, save, folder, text):
    save(COUNTS)
    (folder / "a.txt").write_text(text)
    assert states(run("decode model.json a.txt")) == [0, 1]


def test_spaces_do_not_show_which_cell_is_absent(run, save, folder):
    save(COUNTS)
    (folder / "a.txt").write_text("t n m\n1 1 5\n2 5\n3 20 5\n")
    assert "line 3 has too few cells" in run("decode model.json a.txt").err


def test_letters_are_what_a_reader_sees(run, folder):
    (folder / "a.txt").write_bytes("a e\u0301 \r\n  \r\n\u00e9\ta\r\n".encode())
    run("fit a.txt --format letters -k 1 -o m.json")
    family = sj.load("m.json").emissions
    assert family.symbols == ("a", "\u00e9", "␣")
    np.testing.assert_allclose(family.probabilities, 1 / 3)


def test_formats_that_could_pass_for_csv(run, folder):
    assert "--format fasta" in run("fit data.csv -k 1", ">chr1\nACGT\nGGTA\n").err
    assert run("fit data.csv -k 1 --format csv", ">50\nyes\nno\n").status == 0
    (folder / "a.json").write_text('[{"n": 1}, {"n": 2}]')
    assert "is JSON" in run("fit a.json -k 1").err


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_an_accent_does_not_split_a_sequence_however_names_are_stored(kind, run, save):
    save(sj.Poisson([1, 9], columns="x"))
    names = pl.Series(["\u00e9", "e\u0301", "b"], dtype=kind)
    pl.DataFrame({"id": names, "x": [1, 2, 3]}).write_parquet("a.parquet")
    assert run("score model.json a.parquet --by id --per sequence").table["rows"].to_list() == [
        2,
        1,
    ]


def test_periods_in_parquet_are_dates(run, save, folder):
    save(sj.Poisson([1, 20]))
    months = pd.period_range("2020-01", periods=2, freq="M")
    pd.DataFrame({"t": months, "n": [1, 20]}).to_parquet(folder / "months.parquet")
    assert "2020-02-01" in run("decode model.json months.parquet --time t").out
