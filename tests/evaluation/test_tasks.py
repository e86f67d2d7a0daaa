from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clearway.evaluation.reader import PlateReader, canonical


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("ab-12 oqi", "AB12001"),
        ("京Ａ·12345", "京A12345"),
        ("а123вс 77", "A123BC77"),
        ("Ж 12 БГ", "Ж12БГ"),
        ("س ص ١٢٣", "سص١٢٣"),
        ("12가 3456", "12가3456"),
        ("MU\u0308 12", "MÜ12"),
    ],
)
def test_folding_keeps_every_script(written, expected):
    assert canonical(written) == expected


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text(st.characters(categories=["Lo", "Nd"]) | st.sampled_from("ABCxyz"), min_size=1))
def test_spacing_does_not_matter(text):
    assert canonical(f" {text}-7 ") == canonical(text) + "7"


def test_the_reader_is_sure_of_clear_text_only(plate):
    reader = PlateReader()
    text, confidence = reader(plate("KX 4827"))
    assert text == "KX4827"
    assert confidence > 0.9
    assert reader(plate(""))[1] < 0.9


def test_another_script_counts_only_where_it_is_expected(plate):
    image = plate("    4827")
    image[7:10, 14:42] = image[22:25, 16:40] = image[37:40, 11:45] = image[7:40, 27:30] = 20  # draws 王
    reader = PlateReader()
    assert (reader(image, like="京A")[0], reader(image)[0]) == ("王4827", "4827")


@pytest.fixture
def plates(save, plate):
    for name, (degraded, invented) in {"a": ("", "KX 4827"), "b": ("KX 4827", "KX 4327")}.items():
        save(f"in/{name}.png", plate(degraded))
        save(f"tool/{name}.png", plate(invented))
        save(f"sharp/{name}.png", plate("KX 4827"))

    def arguments(*rows):
        Path("plates.csv").write_text("\n".join(["id,x,y,w,h,text", *rows]), "utf-8")
        return ["in", "sharp", "--model", "tool", "--plates", "plates.csv"]

    return arguments


def test_a_plate_that_looks_sharp_and_is_wrong_is_counted(plates, evaluate):
    rows = evaluate(*plates("a,-5,0,300,48,kx-4827", "b,0,0,192,48,КХ4827"))
    assert [(row["read"], row["confident_wrong"]) for row in rows.values()] == [(0.5, 0), (0.5, 0.5)]
    assert rows["tool"]["on_targets"] == {"read": 1, "confident_wrong": 0}


def test_a_script_that_cannot_be_read_is_named_and_never_counted(plates, evaluate, cli):
    arguments = plates("a,0,0,192,48,KX4827", "b,0,0,192,48,س ص ١٢٣")
    assert "1 of 2 plates are left out: the recogniser cannot read Arabic" in cli("evaluate", *arguments).err
    assert evaluate(*arguments)["tool"]["read"] == 1
    assert "read" not in evaluate(*plates("b,0,0,192,48,ЖБГ"))["tool"]


@pytest.mark.parametrize(
    ("row", "status", "cause"),
    [
        ("a,0,0,192,48,--", 2, "line 2 has no letters or digits"),
        ("a,0,0,192,48,1.20E+46", 2, "a spreadsheet made 1.20E+46 a number"),
        ("c,0,0,192,48,AB1", 2, "no image is named 'c'"),
        ("a,500,0,192,48,AB1", 1, "outside its 192×48 image"),
    ],
)
def test_a_bad_plate_is_named(plates, cli, row, status, cause):
    outcome = cli("evaluate", *plates(row))
    assert outcome.status == status
    assert cause in outcome.err


def test_a_recogniser_must_be_one(plates, cli):
    outcome = cli("evaluate", *plates("a,0,0,9,9,A"), "--recogniser", "plates.csv")
    assert "plates.csv is not an ONNX recogniser" in outcome.err


def test_classes_that_blur_erases_come_back_with_restoration(save, evaluate, cli):
    for folder, period in {"train": 8, "sharp": 10}.items():
        stripes = np.broadcast_to(np.arange(64)[:, None] // (period // 2) % 2 * 150 + 50, (64, 64, 3))
        save(f"{folder}/field.png", np.hstack([stripes, stripes.swapaxes(0, 1)]).astype(np.uint8))
    save("in/field.png", np.full((64, 128, 3), 125, np.uint8))
    table = "file,x,y,w,h,label\nfield,0,0,64,64,crop\nfield,64,0,64,64,weed\n"
    Path("train.csv").write_text(table)
    Path("test.csv").write_text(table.replace("weed", "Weed"))
    arguments = ["in", "sharp", "--model", "sharp", "--boxes", "test.csv"]
    arguments += ["--train-images", "train", "--train-boxes", "train.csv"]
    assert [row["accuracy"] for row in evaluate(*arguments).values()] == [0.5, 1]
    Path("test.csv").write_text(table.replace("weed", "stone"))
    assert "line 3: no training box has the label 'stone'" in cli("evaluate", *arguments).err
