from pathlib import Path

import numpy as np
import pytest

import bgpipe
from bgpipe.files import Selection, read

TIME, SIGNAL = (
    np.arange(12) / 4,
    np.array([1.5, -2.25, 0.05, 1234.5, 3, 7.125, -0.5, 2, 9.75, 4.5, 1e-5, 6]),
)
ROWS = [f"{t},{v}" for t, v in zip(TIME, SIGNAL, strict=True)]
CLEAN = "\n".join(["time,volts", *ROWS]) + "\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def table(tmp_path, text, encoding="utf-8", **selection):
    (tmp_path / "t.CSV").write_bytes(text.encode(encoding))
    return read(tmp_path / "t.CSV", Selection(**selection))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (EUROPEAN, "utf-8"),
        ("Run 7, second try\r\n\r\n" + EUROPEAN.replace("\n", "\r\n\r\n") + ";\r\n", "utf-8-sig"),
        ("Température;\n" + EUROPEAN.replace("1234,5", "1.234,5"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("# " + CLEAN.replace(",", "   "), "utf-8"),
        (EUROPEAN.replace(";", " "), "utf-8"),
        (CLEAN.replace(",", ", ").replace("\n", ",\n"), "utf-8"),
        ('"' + EUROPEAN.strip().replace(";", '","').replace("\n", '"\n"') + '"', "utf-8"),
        (CLEAN.replace("volts\n", "volts\n(s),(V)\n").replace("-2", "−2"), "utf-8"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    measurement = table(tmp_path, text, encoding)
    assert np.array_equal(measurement.data, SIGNAL)
    assert np.array_equal(measurement.time, TIME)
    assert measurement.names == ("volts",)


@pytest.mark.parametrize("heading", ["", "volts\n"])
def test_one_column_may_have_decimal_commas(tmp_path, heading):
    text = heading + "\n".join(f"{v:.5f}".replace(".", ",") for v in SIGNAL)
    assert np.array_equal(table(tmp_path, text).data, SIGNAL)


def test_several_signals_need_a_choice(tmp_path):
    text = "n,Left,Right\n" + "\n".join(f"{n},{v},{-v}" for n, v in enumerate(SIGNAL))
    with pytest.raises(ValueError, match=r"Left, Right.*--column"):
        table(tmp_path, text)
    for name in ("right", "3"):
        assert np.array_equal(table(tmp_path, text, column=(name,)).data, -SIGNAL)
    assert table(tmp_path, text, column=("all",)).data.shape == (12, 2)
    assert table(tmp_path, text, matrix=True).data.shape == (12, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-0.5", ""), "1 missing.* line 8"),
        (CLEAN.replace("1.5\n", "NaN\n", 1), "'NaN' on line 2"),
        (CLEAN.replace("9.75", "9.7S"), "'9.7S' on line 10"),
        ("n\tv\n1\t1,234\n2\t5,678\n3\t2,001\n", "--decimal"),
        (CLEAN.replace("0.0,1.5", ",1.5"), "line 2"),
        (CLEAN.replace("0.5,0.05", "#DIV/0!,0.05"), "line 4"),
        ("about 0.25\n1\n5\n2\n", "line 1"),
        ("t,v\n1,\n2,\n3,\n", "no signal"),
        ("only words\nhere\n", "no column of numbers"),
        ("", "no column of numbers"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_place(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        table(tmp_path, text)


def test_a_gap_in_time_is_missing_samples_and_every_column_comes_back(run, rng):
    time = np.arange(400) / 30
    y, kept = rng.normal(np.sin(time), 0.1), np.r_[:150, 170:300, 301:400]
    rows = [f"{rng.random():.3f},{y[k]},{time[k]:.3f},row {k}" for k in kept]
    Path("a.csv").write_text("\n".join(["other,volts,time,note", *rows]))
    assert run("denoise", "a.csv", "--column", "volts", "-o", "b.csv", "--plot")["missing"] == 21
    before, after = (np.loadtxt(name, str, delimiter=",") for name in ("a.csv", "b.csv"))
    assert np.array_equal(np.delete(before, 1, 1), np.delete(after, 1, 1))
    expected = bgpipe.denoise(y, mask=~np.isin(np.arange(400), kept)).x[kept]
    assert np.allclose(after[1:, 1].astype(float), expected)


@pytest.mark.parametrize("above", ["# counts from the detector\n", "Detector counts\n", ""])
def test_two_columns_of_integers_are_not_decimals(tmp_path, above):
    counts = [709, 512, 830, 144, 925, 377]
    text = above + "".join(f"{n},{count}\n" for n, count in enumerate(counts, 5))
    assert table(tmp_path, text).data.tolist() == counts


def test_pandas_numbered_headings_are_read_or_asked_about(tmp_path):
    indexed = ",0\n" + "".join(f"{n},{v:f}\n" for n, v in enumerate(SIGNAL))
    assert np.array_equal(table(tmp_path, indexed).data, SIGNAL)
    bare = "0\n" + "".join(f"{v:f}\n" for v in SIGNAL)
    with pytest.raises(ValueError, match="--header or --no-header"):
        table(tmp_path, bare)
    assert np.array_equal(table(tmp_path, bare, header=True).data, SIGNAL)
    assert np.array_equal(table(tmp_path, bare, header=False).data, [0, *SIGNAL])
