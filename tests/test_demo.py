import itertools

import pytest

from clearway.evaluation.reader import PlateReader, canonical
from clearway.media.storage import Location
from clearway.media.video import rgb_frames
from clearway.samples.demo import PICTURED, demo
from clearway.samples.traffic import Traffic


@pytest.mark.slow
def test_the_demo_makes_its_plates_readable(tmp_path, capsys):
    demo(Location.of(tmp_path))
    assert str(tmp_path / "before-after.png") in capsys.readouterr().out
    reader, journeys = PlateReader(), Traffic(0).journeys
    for clip, readable in (("blurred.mp4", False), ("restored.mp4", True)):
        frame = next(itertools.islice(rgb_frames(Location.of(tmp_path / clip)), PICTURED, None))
        for journey in journeys:
            x, y, w, h = journey.plate(PICTURED)
            assert (canonical(journey.car.text) in reader(frame[y : y + h, x : x + w])[0]) == readable
