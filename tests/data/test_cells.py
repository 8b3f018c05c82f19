"""Numbers, labels and missing values."""

import pytest


def table(cells, delimiter=";", other="1"):
    rows = [("a", "y", "z"), *((f"l{row % 2}", f'"{cell}"', f'"{other}"') for row, cell in enumerate(cells))]
    return "\n".join(map(delimiter.join, rows))


@pytest.mark.parametrize(
    ("content", "values"),
    [
        (table(["+1.5", "-2e3", ".5", "3."]), [1.5, -2000, 0.5, 3]),
        (table(["1,234", "0,5", "2"]), [1.234, 0.5, 2]),
        (table(["1,234", "5,678"]), [1.234, 5.678]),
        (table(["1.234", "5.678"], "\t"), [1.234, 5.678]),
        (table(["1,234", "2"], other="0,5"), [1.234, 2]),
        (table(["1.234", "2"], ","), [1.234, 2]),
        (table(["1,234.5", "1,234", "2"], ","), [1234.5, 1234, 2]),
        (table(["1.234,5", "1.234", "2"]), [1234.5, 1234, 2]),
        (table(["1 234,5", "2"]), [1234.5, 2]),
        ("\ufeff" + table(["\u22121.5", "2"]), [-1.5, 2]),
        (table(["0.1000000000000000055511151231257827", "9007199254740993"]), [0.1, 2.0**53]),
    ],
)
def test_numbers(load, content, values):
    assert load(content).response.tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table(["987", "1,234"], ","), ':3: "1,234" in column "y" could be 1.234 or 1234'),
        (table(["987", "1,234"]), "read.decimal"),
        (table(["987", "1.234"]), "read.decimal"),
        (table(["3.750", "1.234"], other="0,5"), "read.decimal"),
        (table(["3,750", "1,234"], "\t"), "read.decimal"),
        (table(["0.5", "1,234", "0.7"]), ':3: "1,234"'),
        (table(["0.5", "0,6", "0.7"]), ':3: "0,6" in column "y" has another decimal mark'),
        (table(["1", "-Inf"]), ':3: "-Inf" in column "y" is infinite'),
        (table(["1", "1e999"]), "is infinite"),
        (table(["1", "1_000"]), "is not a number"),
        (table(["1", "absent"]), "read.missing"),
    ],
)
def test_numbers_that_cannot_be_read(refusal, content, message):
    assert message in refusal(content)


@pytest.mark.parametrize(("decimal", "value"), [(",", 1.234), (".", 1234)])
def test_the_decimal_key_settles_a_doubt(load, decimal, value):
    assert load(table(["987", "1,234"]), read={"decimal": decimal}).response.tolist() == [987, value]


def test_missing_values(load):
    dataset = load("a,y\nNone,1\nnull,2\nNA,3\n,NA\nNone,NaN\nNone,N/A\nNone,null\nNone,.\nNone,\n")
    assert dataset.factors["a"].levels == ("None", "null")
    account = dataset.account
    assert (account.read, account.missing, account.incomplete, account.used) == (9, {"y": 6, "a": 2}, 7, 2)


def test_the_missing_key_replaces_the_list(load, refusal):
    dataset = load("a,y\nNA,1\nEU,2\nEU,-99.0\n-99,3\nEU,\n", read={"missing": ("-99",)})
    assert (dataset.factors["a"].levels, dataset.account.missing) == (("EU", "NA"), {"y": 2, "a": 1})
    assert "not a number" in refusal("a,y\nu,1\nv,NaN\n", read={"missing": ("-99",)})


def test_a_level_that_looks_missing_gives_a_warning(load):
    assert '"N/A"' in load("a,y\nu,1\nN/A,2\n").warnings[0]


@pytest.mark.parametrize(("first", "second"), [("Left", "left"), ("01", "1"), ("1", "1.0"), ("left", "left.")])
def test_similar_labels(load, refusal, first, second):
    content = f"a,y\n{second},1\nother,2\n{first},3\n"
    message = refusal(content)
    assert f'd.csv:4: column "a" has "{first}" here and "{second}" at d.csv:2' in message
    assert "read.similar_labels" in message
    assert load(content, read={"similar_labels": "merge"}).factors["a"].levels == (first, "other")
    assert load(content, read={"similar_labels": "distinct"}).factors["a"].levels == (first, second, "other")


@pytest.mark.parametrize(
    "levels", [("-1", "0.5", "2", "10", "s2", "S3", "s10"), ("11", "1_1"), ("9007199254740992", "9007199254740993")]
)
def test_levels_are_sorted_naturally(load, levels):
    for order in (levels, levels[::-1]):
        assert load("a,y\n" + "".join(f"{level},{y}\n" for y, level in enumerate(order))).factors["a"].levels == levels


def test_accents_are_one_spelling(load):
    assert load("\ufeffa,y\n\u00e9,1\ne\u0301,2\nz,3\n").factors["a"].levels == ("z", "\u00e9")
