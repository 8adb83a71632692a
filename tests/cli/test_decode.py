import pytest

import sojourn as sj

COUNTS = sj.Poisson([1, 20], columns="n")
SURE = [[1, 0], [0, 1]]


def states(result):
    assert result.status == 0, result.err
    return [line.rsplit(",", 1)[1] for line in result.out.splitlines()[1:]]


def test_cells_and_order_are_kept(run, save):
    save(COUNTS, states=["calm", "busy"])
    result = run(
        "decode model.json data.csv --time t", 't, N ,,x,x\n2,20.0,007,"a,b", c\n1,01,,NA,\n'
    )
    assert result.out == 't, N ,,x,x,state\n2,20.0,007,"a,b", c,busy\n1,01,,NA,,calm\n'


def test_an_existing_state_column_is_kept(run, save):
    save(COUNTS)
    result = run("decode model.json data.csv", "n,state\n1,Ohio\n")
    assert result.out == "n,state,state_2\n1,Ohio,0\n"
    assert "state_2" in result.err


def test_text_does_not_become_a_formula(run, save):
    save(COUNTS, states=["=low", "high"])
    result = run("decode model.json data.csv", "n;@a;b\n1;=1+1;-2,5\n20;-1+A1;-3e-2\n20;+x;-\n")
    assert result.out.splitlines() == [
        "n,'@a,b,state",
        "1,'=1+1,\"-2,5\",'=low",
        "20,'-1+A1,-3e-2,high",
        "20,'+x,-,high",
    ]


def test_segments(run, save):
    save(COUNTS)
    data = "id,t,n\na,30,20\nb,10,20\na,20,1\na,10,1\n"
    timed = run("decode model.json data.csv --segments --by id --time t", data)
    assert timed.out == "id,state,first,last,rows\na,0,10,20,2\na,1,30,30,1\nb,1,10,10,1\n"
    plain = run("decode model.json data.csv --segments")
    assert plain.out == "state,first,last,rows\n1,1,2,2\n0,3,4,2\n"


@pytest.mark.parametrize(
    ("emissions", "options", "data"),
    [
        (sj.Poisson([1, 20]), "", "x\n1\n20\n"),
        (sj.Poisson([1, 20]), "-c y", "x,y\n20,1\n1,20\n"),
        (COUNTS, "-c y", "n,y\n20,1\n1,20\n"),
        (sj.Poisson([[1, 20], [20, 1]]), "-c y -c x", "x,y\n20,1\n1,20\n"),
        (sj.Categorical(SURE), "", "x\n0\n1.0\n"),
        (sj.Categorical(SURE, symbols=["1", "2"]), "", "x\n1\n2\n"),
        (sj.Categorical(SURE, symbols=[False, True]), "", "x\nFALSE\nTrue\n"),
        (sj.Categorical(SURE, symbols=[1, "many"]), "", "x\n1\nmany\n"),
        ({"w": sj.Categorical(SURE, ["NA", "b"]), "n": COUNTS}, "", "n,w\n1,NA\nNA,b\n"),
        ({1: sj.Categorical(SURE, "ab"), 0: sj.Poisson([1, 9])}, "-c n -c w", "n,w\n1,a\n9,b\n"),
    ],
)
def test_models_made_in_python(run, save, emissions, options, data):
    save(emissions)
    assert states(run(f"decode model.json data.csv {options}", data)) == ["0", "1"]


@pytest.mark.parametrize(
    ("emissions", "options", "message"),
    [
        (sj.Poisson([1, 20]), "", "Its columns are 't', 'x'"),
        (COUNTS, "", "no column 'n'"),
        (COUNTS, "-c t -c x", "reads 1 column"),
        (sj.Poisson(), "-c x", "no values for rate"),
        (sj.Categorical(SURE), "-c x --time t", "line 2, column 'x': '2' is not one of the"),
        (sj.Categorical([[1, 0, 0]] * 2), "-c x --time t", "line 2: the data is impossible"),
    ],
)
def test_mistakes_leave_the_output_alone(run, save, folder, emissions, options, message):
    save(emissions)
    (folder / "out.csv").write_text("earlier")
    result = run(f"decode model.json data.csv -o out.csv {options}", "t,x\n2,2\n1,0\n")
    assert result.status == 1
    assert message in result.err
    assert (folder / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize("output", ["model.json", "data.csv", "link.csv"])
def test_no_input_is_overwritten(run, save, folder, output):
    save(COUNTS)
    (folder / "link.csv").symlink_to("data.csv")
    assert "overwrite" in run(f"decode model.json data.csv -o {output}", "n\n1\n").err


def test_output_file(run, save, folder):
    save(COUNTS)
    assert run("decode model.json data.csv -o out.csv", "n\n1\n") == (0, "", "")
    assert (folder / "out.csv").read_text() == "n,state\n1,0\n"
