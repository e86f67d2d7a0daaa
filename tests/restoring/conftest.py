"""Small videos, made the way recorders make them, and ways to look into the results."""

import json
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import torch

from clearway.media.storage import Location
from clearway.recipes import read_recipe
from clearway.restoring.restorer import Restored, Restorer
from clearway.weights import Card, write_model


class Media:
    CHANGED = ("--motion", "5,0")
    """Makes a deblurrer change the pixels, whatever it would have estimated."""

    @staticmethod
    def scene(index=0, size=(64, 48)):
        """Smooth colours that slide, so that no two frames are alike."""
        coarse = np.random.default_rng(0).integers(30, 226, (8, 200, 3), np.uint8)
        return cv2.resize(coarse, (2000, size[1]), interpolation=cv2.INTER_LINEAR)[:, 3 * index :][
            :, : size[0]
        ].copy()

    def video(
        self, file, count=12, codec="libx264", size=(64, 48), times=None, sound=None, format=None,
        options=None, muxer=None, tags=None, rotation=0, interlaced=False, **settings,
    ):  # fmt: skip
        file.parent.mkdir(parents=True, exist_ok=True)
        with av.open(file, "w", format, container_options=muxer) as container:
            container.metadata.update(tags or {})
            stream = container.add_stream(codec, 25, options)
            usual = {"width": size[0], "height": size[1], "gop_size": 16, "pix_fmt": "yuv420p"}
            for name, value in (
                usual | ({"time_base": Fraction(1, 1000)} if times else {}) | settings
            ).items():
                setattr(stream.codec_context, name, value)
            if rotation:
                stream.set_display_rotation(rotation)
            audio = sound and container.add_stream(sound, 48000 if "bluray" in sound else 8000, layout="mono")
            graph = av.filter.Graph()
            buffer = graph.add_buffer(None, *size, "rgb24", time_base=Fraction(1, 25))
            field_order = graph.add("setfield", "tff" if interlaced else "prog")
            graph.link_nodes(buffer, field_order, graph.add("buffersink")).configure()
            for index in range(count):
                graph.push(av.VideoFrame.from_ndarray(self.scene(index, size), "rgb24"))
                frame = graph.pull()
                frame.pts, frame.time_base = (
                    (times[index], Fraction(1, 1000)) if times else (index, Fraction(1, 25))
                )
                container.mux(stream.encode(frame))
                if audio:
                    tone = (8000 * np.sin(np.arange(index * 320, index * 320 + 320) / 5)).astype(np.int16)
                    samples = av.AudioFrame.from_ndarray(tone[None], "s16", "mono")
                    samples.sample_rate, samples.pts = 8000, index * 320
                    container.mux(audio.encode(samples))
            for each in container.streams:
                container.mux(each.encode())
        return file

    @staticmethod
    def frames(file):
        with av.open(file) as container:
            return list(container.decode(video=0))

    def pixels(self, file, layout="yuv444p"):
        return np.stack([frame.to_ndarray(format=layout) for frame in self.frames(file)]).astype(int)

    @staticmethod
    def sound(file):
        with av.open(file) as container:
            frames = list(container.decode(audio=0))
        return frames[0].time, np.hstack([frame.to_ndarray() for frame in frames])

    @staticmethod
    def record(output):
        (file,) = (output.parent / ".clearway" / f"{output.name}.record").glob("*.json")
        return json.loads(file.read_text())


@pytest.fixture
def media():
    return Media()


@pytest.fixture
def idle_model(monkeypatch):
    """The model changes nothing, so any difference in an output comes from the code around it."""
    monkeypatch.setattr(Restorer, "restore", lambda self, image, *_, **__: Restored(image.copy(), None))


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Makes a ×4 model whose last bias is given."""

    def make(bias=0.0):
        recipe = read_recipe("deblur", changes=['generator={kind="srresnet",width=4,blocks=1}'])
        generator, file = recipe.generator.build(), tmp_path_factory.mktemp("model") / "tiny.safetensors"
        torch.nn.init.constant_(list(generator.parameters())[-1], bias)
        write_model(
            Location.of(file),
            generator,
            Card(recipe=recipe, data_sources=[], steps=0, training_s=0, validation={}),
        )
        return file

    return make
