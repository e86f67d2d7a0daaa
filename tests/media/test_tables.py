import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clearway import ClearwayError
from clearway.media.storage import Location
from clearway.media.tables import Box, boxes_by_image, read_boxes

PLAIN = "file,x,y,w,h,text\n007.png,1,2,30,10,京A 123\n"


def read(folder, text, encoding="utf-8"):
    (folder / "boxes.csv").write_bytes(text.encode(encoding))
    return read_boxes(Location.of(folder / "boxes.csv"))


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        "sep=;\nID;X;Y;Width;Height;Text\n;;;;;\n007.png;1,0;2,00;30,2;9,9;京A 123\n\n",
        'Plates, March\n\n, text, h, w, y, x, file,\n, "京A 123", 10.125, 30, 2, 1, 007.png,\n',
        "id,file,x,y,w,h,text\n1,007.png,1,2,30,10,京A 123",
    ],
)
def test_spreadsheet_forms_give_the_same_boxes(tmp_path, text):
    assert read(tmp_path, text) == [Box("007.png", 1, 2, 30, 10, text="京A 123")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column file, x, y, w, h"),
        ("file;x;y;w\n", "no column h;"),
        ("file,x,y,w,h\n", "no boxes"),
        ("file,x,y,w,h,X\n", "more than one column 'x'"),
        ("file,x,y,w,h\n\na,1,2,3\n", "line 3 has no h"),
        ("file,x,y,w,h\na,1,2,3,nan\n", "line 2: h is 'nan'"),
        ("file;x;y;w;h\na;1,200;2;3;4\n", "x is '1,200'"),
        ("file;x;y;w;h\na;1.200;2;3;4\n", "x is '1.200'"),
        ("file,x,y,w,h\na,0.5,0.5,0.2,0.1\n", "size in pixels"),
        ("file,x,y,w,h,text\na,1,2,3,4,AB,12\n", "more cells than the header"),
        ('file,x,y,w,h,text\na,1,2,3,4,"AB\nb,1,2,3,4,CD\n', "line 3"),
    ],
)
def test_a_fault_is_named(tmp_path, text, cause):
    with pytest.raises(ClearwayError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_another_encoding_is_named(tmp_path, encoding):
    with pytest.raises(ClearwayError, match="not UTF-8"):
        read(tmp_path, PLAIN, encoding)


cells = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).map(str.strip).filter(bool)
places, sizes = st.integers(-50, 9999), st.integers(2, 9999)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(cells, places, places, sizes, sizes, cells), min_size=1), st.sampled_from(",;\t"))
def test_what_is_written_is_read(tmp_path_factory, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("file", "x", "y", "w", "h", "text"), *rows])
    assert read(tmp_path_factory.getbasetemp(), text.getvalue()) == [Box(*row) for row in rows]


NAMES = ["007.png", "a.jpg", "a.png", "day/b.1.png", "day/b.png", "cafe\u0301.png"]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("a.png", "a.png"),
        ("007", "007.png"),
        ("7", "007.png"),
        ("007.jpg", "007.png"),
        ("day/b.1", "day/b.1.png"),
        (".\\day\\b", "day/b.png"),
        ("café", "cafe\u0301.png"),
    ],
)
def test_a_box_finds_its_image(written, name):
    box = Box(written, 0, 0, 9, 9)
    assert boxes_by_image([box], NAMES) == {each: [box] if each == name else [] for each in NAMES}


@pytest.mark.parametrize(("written", "cause"), [("a", "'a.jpg' or 'a.png'"), ("b", "no image is named 'b'")])
def test_a_box_with_no_single_image_is_refused(written, cause):
    with pytest.raises(ClearwayError, match=cause):
        boxes_by_image([Box(written, 0, 0, 9, 9)], NAMES)
