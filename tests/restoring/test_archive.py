import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from clearway.media.storage import Location
from clearway.restoring import stages


def counts(run):
    """Restored, already done, skipped, failed."""
    return [int(part.split()[0]) for part in run.out.partition(":")[0].split(",")]


@pytest.fixture
def folders(media, tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    for index, name in enumerate(["a.bmp", "sub/b.JPG"]):
        Image.fromarray(media.scene(index)).save(tmp_path / "in" / name)
    return tmp_path / "in", tmp_path / "out"


def test_a_mixed_archive(cli, media, folders):
    source, destination = folders
    odd = ["номер 車 %d.png", os.fsdecode(b"latin\xe9.png"), "line\nbreak.jpg", "x" * 251 + ".png", "bare"]
    for name in odd:
        Image.fromarray(media.scene()).save(source / name, "PNG")
    pages = [Image.fromarray(media.scene(index)) for index in range(3)]
    pages[0].save(source / "moving.gif", save_all=True, append_images=pages[1:], loop=0, duration=50)
    (source / "cut.jpg").write_bytes((source / "sub/b.JPG").read_bytes()[:-300])
    (source / "empty.mp4").touch()
    (source / "gone.png").symlink_to("nowhere")
    (source / "loop").symlink_to(source)
    (source / "notes.txt").write_text("not a picture\n" * 500)
    run = cli("restore", source, destination)
    assert (run.status, counts(run)) == (1, [8, 0, 1, 3]), run.err
    assert all(f"Error: {source / name}: " in run.err for name in ("cut.jpg", "empty.mp4", "gone.png"))
    assert {file.name for file in destination.iterdir()} == {
        *odd,
        "a.bmp",
        "sub",
        "moving.gif.mp4",
        ".clearway",
    }
    assert counts(cli("restore", source, destination)) == [0, 8, 1, 3]
    assert cli("verify", destination).out == "8 verified, 0 failed\n"


def test_only_what_changed_is_redone(cli, media, folders, tiny_model, monkeypatch):
    source, destination = folders
    media.video(source / "c.h264", 3)
    cli("restore", source, destination)
    with monkeypatch.context() as patch:
        patch.delattr(stages, "split")  # finished files are not even opened
        assert counts(cli("restore", source, destination)) == [0, 3, 0, 0]
    copy = shutil.copytree(destination, destination.with_name("copy"))
    assert counts(cli("restore", source, copy)) == [0, 3, 0, 0]

    before = (source / "a.bmp").stat()
    Image.fromarray(media.scene(7)).save(source / "a.bmp")
    os.utime(source / "a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    (destination / "sub/b.JPG").unlink()
    assert counts(cli("restore", source, destination)) == [2, 1, 0, 0]
    assert counts(cli("restore", source, destination, *media.CHANGED)) == [3, 0, 0, 0]
    assert counts(cli("restore", source, destination, "--model", tiny_model())) == [3, 0, 0, 0]
    assert (
        Image.open(destination / "a.bmp").size == (256, 192) and media.record(destination / "a.bmp")["model"]
    )


def test_nothing_of_anyone_elses_is_overwritten(cli, folders):
    source, destination = folders
    cli("restore", source, destination)
    (destination / "a.bmp").write_bytes(b"annotated")
    (destination / "c.bmp").write_bytes(b"mine")
    shutil.copy(source / "a.bmp", source / "c.bmp")
    assert counts(cli("restore", source, destination)) == [0, 1, 0, 2]
    assert [(destination / name).read_bytes() for name in ("a.bmp", "c.bmp")] == [b"annotated", b"mine"]
    (source.parent / "link").symlink_to(source)
    assert cli("restore", source, source.parent / "link").status == 2
    assert cli("restore", source / "a.bmp", source).status == 2


def test_two_sources_for_one_output_are_refused(cli, media, folders):
    source, destination = folders
    shutil.copy(source / "a.bmp", source / "a.jpg")
    run = cli("restore", source, destination, "--format", "png")
    assert counts(run) == [1, 0, 0, 2] and "map to one output" in run.err
    for name in ("v.h264", "v.h264.mp4"):
        media.video(source.parent / "videos" / name, 2)
    assert "another source also maps" in cli("restore", source.parent / "videos", destination).err


def test_outputs_are_not_taken_as_inputs(cli, folders):
    source, destination = folders
    assert counts(cli("restore", source, source / "restored")) == [2, 0, 0, 0]
    assert counts(cli("restore", source, source / "restored")) == [0, 2, 0, 0]
    assert counts(cli("restore", source, destination)) == [2, 0, 0, 0]
    assert counts(cli("restore", destination, source.parent / "chained")) == [2, 0, 0, 0]


def test_a_result_that_is_not_finite_is_an_error(cli, folders, tiny_model):
    run = cli("restore", *folders, "--model", tiny_model(float("nan")))
    assert counts(run) == [0, 0, 0, 2] and "not finite" in run.err and not (folders[1] / "a.bmp").exists()


@pytest.mark.parametrize(
    ("harm", "fault"),
    [
        (lambda source, output: output.write_bytes(b"x"), "it has changed"),
        (lambda source, output: output.unlink(), "does not exist"),
        (lambda source, output: source.write_bytes(b"x"), "its source"),
        (lambda source, output: shutil.rmtree(output.parent / ".clearway"), "no record"),
        (
            lambda source, output: [
                f.write_text(f.read_text().replace("deblur", "x")) for f in output.parent.glob(".*/*/*.json")
            ],
            "record has been changed",
        ),
    ],
)
def test_verify_finds(harm, fault, cli, folders):
    source, destination = folders
    cli("restore", source, destination)
    assert cli("verify", destination / "a.bmp", "--model", "deblur").status == 0
    harm(source / "a.bmp", destination / "a.bmp")
    run = cli("verify", destination)
    assert run.status == 1 and fault in run.out and "1 verified, 1 failed" in run.out


@pytest.mark.parametrize(
    "options",
    [
        "--format exe",
        "--region 1,2,3",
        "--motion fast",
        "--motion 900,0",
        "--start 5 --end 2",
        "--model none",
    ],
)
def test_a_wrong_call_is_one_line(options, cli, folders):
    run = cli("restore", *folders, *options.split())
    assert run.status == 2 and run.err.count("\n") == 1 and not folders[1].exists()


def test_a_local_restore_never_imports_ray(folders):
    code = "import sys; sys.modules['ray'] = None; from clearway.cli import main; main()"
    assert subprocess.run([sys.executable, "-c", code, "restore", *folders], check=False).returncode == 0


def test_bucket_to_bucket(cli, media, folders, bucket):
    source, destination = folders
    media.video(source / "видео 1+1.mp4", 80, sound="aac")
    for file in Location.of(source).files():
        (Location.of(bucket) / "in" / file.relative_to(Location.of(source))).write_bytes(file.read_bytes())
    assert counts(cli("restore", f"{bucket}/in", f"{bucket}/out", *media.CHANGED)) == [3, 0, 0, 0]
    assert counts(cli("restore", f"{bucket}/in/", f"{bucket}/out/", *media.CHANGED)) == [0, 3, 0, 0]
    assert cli("verify", f"{bucket}/out").out == "3 verified, 0 failed\n"
    cli("restore", source, destination, *media.CHANGED)
    local, remote = (
        [file.read_bytes() for file in Location.of(each).files()] for each in (destination, f"{bucket}/out")
    )
    assert local == remote
