import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analytics.importers.tables import Column, parse_headings, read_table

COLUMNS = [
    Column("frame", "integer"),
    Column("tag", "text", aliases=("name",)),
    Column("x_m"),
    Column("body_deg", required=False, allow_blank=True),
]
HEADER = "frame,tag,x_m,body_deg\n"


def read(tmp_path, text, headings=None):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return read_table(path, COLUMNS, headings)


def assert_is_the_sample(table):
    assert table["frame"].tolist() == [1, 2] and table["frame"].dtype == np.int64
    assert table["tag"].tolist() == ["Zoë", "007"]
    assert table["x_m"].tolist() == [1.25, -0.5]
    np.testing.assert_array_equal(table["body_deg"], [90, np.nan])


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "1,Zoë,1.25,90\n2,007,-0.5,",
        "\ufeff" + HEADER + "1,Zoë,1.25,90\r\n2,007,-0.5,NA\r\n\r\n",
        "frame,tag,x_m,body_deg\r1,Zoë,1.25,90\r2,007,-.5,\r",
        "sep=;\nframe;tag;x_m;body_deg\n1;Zoë;1,250;90\n2;007;-0,5;\n;;;\n",
        "Frame\tName\tX (m)\tBody deg \n1.0\tZoë\t1,25\t9e1\n2.0\t007\t-0,5\t\n",
        'Tags, day 1\n\n"frame", "tag", "x_m", "body_deg"\n1, "Zoë","1,25",90\n  \n2,007,"-0,5",\n',
        "# frame tag x_m body_deg\n 1  Zoë\t1.25 90\n# a remark\n2 007 \N{MINUS SIGN}0.5\n",
        HEADER + "1,Zoe\N{COMBINING DIAERESIS},1.25,90,,\n2,007,-0.5\n",
        'note,body_deg,x_m,tag,frame,\n"a\nb",90,1.25,Zoë,1,\n\n,,-0.5,007,2,\n',
    ],
)
def test_ways_of_saving_give_the_same_table(tmp_path, text):
    assert_is_the_sample(read(tmp_path, text))


def test_parquet_with_other_headings(tmp_path):
    rows = {"n": [1, 2], "tag": ["Zoë", "007"], "Pos X": [1.25, -0.5], "body_deg": [90, None]}
    pq.write_table(pa.table(rows), tmp_path / "table.parquet")
    headings = parse_headings(["frame=n", "x_m=pos x"])
    assert_is_the_sample(read_table(tmp_path / "table.parquet", COLUMNS, headings))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("frame,tag\n1,a\n", "no column 'x_m'; its headings are 'frame', 'tag'"),
        ("frame,tag,x_m,X m\n", "more than one column 'x_m'"),
        ("Title\n" + HEADER + "\n \n1,a,1,0\n2,a,#REF!,0\n", "line 6: x_m '#REF!' is not a number"),
        (HEADER + "1,a,,0\n", "line 2: x_m is missing"),
        (HEADER + "1,a,inf,0\n", "line 2: x_m 'inf' is not a finite"),
        (HEADER + "1.5,a,1,0\n", "line 2: frame '1.5' is not a whole number"),
        (HEADER + '1,a,"1,250",0\n', "line 2: x_m '1,250' may be thousands"),
        ("frame;tag;x_m\n1;a;1.250\n2;a;0,5\n", "line 3: x_m '0,5' has a comma"),
        ("Title\n" + HEADER + "1,a,1,5,0\n", "line 3: '1,a,1,5,0' has 5 cells"),
        ("frame;tag;x_m\n1;a;950\n2;a;1.200\n", "line 3: x_m '1.200' may be thousands"),
        (HEADER + '1,"a,1,0\n2,b,1,0\n', "line 2: a quotation mark is not closed"),
        ("1,2,3,4\n", "has no header; add a first line such as frame, tag, x_m"),
        (HEADER.encode("utf-16"), "not UTF-8"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("number", ['"1,234.5"', '"1.234,5"', '"1\N{NO-BREAK SPACE}234,5"'])
def test_thousands_marks_are_read_beside_a_decimal_mark(tmp_path, number):
    assert read(tmp_path, HEADER + f"1,a,{number},0\n2,a,7,0")["x_m"].tolist() == [1234.5, 7]


def test_a_header_alone_is_a_table_of_no_rows(tmp_path):
    table = read(tmp_path, HEADER)
    assert len(table) == 0 and table["frame"].dtype == np.int64


def test_an_optional_column_without_values_is_absent(tmp_path):
    assert "body_deg" not in read(tmp_path, HEADER + "1,a,1,\n")


def test_a_heading_that_was_asked_for_must_exist(tmp_path):
    with pytest.raises(ValueError, match="no column 'yaw'"):
        read(tmp_path, HEADER, {"body_deg": "yaw"})
    with pytest.raises(ValueError, match="No column is called 'z'"):
        read(tmp_path, HEADER, {"z": "x_m"})
