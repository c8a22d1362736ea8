import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoleaf import GeoleafError
from geoleaf.labels.two_step.batch import LesionLine
from geoleaf.labels.two_step.lines import read_lines
from tests.support.crowd import write_rows


def read(tmp_path, text):
    (tmp_path / "lines.csv").write_text(text, encoding="utf-8")
    return [(row.picture, row.line) for row in read_lines(tmp_path / "lines.csv").rows]


@pytest.mark.parametrize(
    "text",
    [
        "a.jpg,10,20.5,30,40\nb.jpg,0,0,0,0\n",
        "image,x1,y1,x2,y2,user,day\na.jpg,10,20.5,30,40,A,1\nb.jpg,0,0,0,0,B,2\n",
        "a.jpg,10,20.5,30,40,A,1\nb.jpg,0,0,0,0,B,2\n",
        "\ufeffa.jpg;10;20,5;30;40\r\n\r\nb.jpg;0,0;0;0;0\r\n",
        "Blight, 2026\n\n,X1,X2,Y1,Y2,File name\n1,10,30,20.5,40,a.jpg\n2,0,0,0,0,b.jpg\n",
        "Blight\na.jpg\t10\t20.5\t30\t40\nb.jpg\t0\t0\t0\t0",
        " ,Label,x1,y1,x2,y2,Length\n1,a.jpg,10,20.5,30,40,28\n2,b.jpg,0,0,0,0,0\n",
        "Foto,x1,y1,x2,y2\na.jpg,10,20.5,30,40\nFoto,x1,y1,x2,y2\nb.jpg,0,0,0,0\n",
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == [("a.jpg", LesionLine(10, 20.5, 30, 40)), ("b.jpg", None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.jpg,10,20,30,40\nb.jpg,,,,\n", "row 2, column 'x1' is empty"),
        ("b.jpg,5\na.jpg,10,20,30,40\n", "row 1, column 'y1' is empty"),
        ("a.jpg,10,20,30,40\n,10,20,30,40\n", "row 2, column 'image' is empty"),
        ("a.jpg,1O,20,30,40\n", "'1O' is not a number"),
        ("a.jpg,10,5,20,5,30,40\n", "column with no name"),
        ("image,x1,y1,x2,y2\na.jpg,10,20,5,30,40\n", "column with no name"),
        ("image,x,y,width,height\na.jpg,10,20,30,40\n", "names the columns"),
        ("image,x1,y1,x2,y2,x1\na.jpg,10,20,30,40,50\n", "two columns named 'x1'"),
        ("a.jpg,0.1,0.2,0.3,0.4\n", "Give pixels"),
        ("image,x1,y1,x2,y2\n", "no rows"),
        ("plot,rating\n101,4\n", "not a table of lines"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(GeoleafError, match=message):
        read(tmp_path, text)


@given(st.lists(st.tuples(*[st.integers(2, 9000)] * 4), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_every_row_of_a_table_with_no_header_is_read(tmp_path_factory, lines, separator):
    rows = [(f"plot {k}, a.jpg", *line) for k, line in enumerate(lines)]
    path = write_rows(tmp_path_factory.getbasetemp() / "any.csv", rows, delimiter=separator)
    assert [(row.picture, *row.line) for row in read_lines(path).rows] == rows
