"""Whether the things in boxes, such as crops and weeds, can be told apart."""

import numpy as np
import torch
from PIL import Image

from clearway.devices import choose_device, fast_precision
from clearway.errors import ClearwayError
from clearway.evaluation.pairing import image_files
from clearway.evaluation.task import Verdict, crop
from clearway.media.images import read_rgb
from clearway.media.storage import Location
from clearway.media.tables import Box, boxes_by_image
from clearway.networks.vgg import VggSettings
from clearway.progress import progress

SIDE_PX = 128
"""A third of the work of the 224 px that VGG was trained on."""
RIDGE = 30.0


def label(box: Box) -> str:
    if not box.label:
        raise ClearwayError(f"{box.origin} has nothing in a column 'label'")
    return box.label.casefold()


class ClassTask:
    """A linear head on frozen VGG16 features, fitted to boxes in sharp photographs."""

    def __init__(self, boxes: list[Box], examples: list[Box], folder: Location, device: str | None) -> None:
        self.boxes, self.labels = boxes, sorted(set(map(label, examples)))
        self.notes = [f"The classifier was fitted on {len(examples)} boxes."]
        if len(self.labels) < 2:
            raise ClearwayError(f"Every training box is a '{self.labels[0]}'; a classifier needs two labels")
        for box in boxes:
            if label(box) not in self.labels:
                raise ClearwayError(f"{box.origin}: no training box has the label {box.label!r}")
        files = image_files(folder)
        by_image = {name: found for name, found in boxes_by_image(examples, list(files)).items() if found}
        self.device = choose_device(device)
        self.network = VggSettings(depth=16, layer="relu5_3").build().to(self.device)
        features, answers = [], []
        with progress("Fitting the classifier", len(examples)) as bar:
            for name, found in by_image.items():
                image = read_rgb(files[name])
                features += [self.features(crop(image, box)) for box in found]
                answers += [self.labels.index(label(box)) for box in found]
                bar.advance(len(found))
        self.fit(np.array(features), np.eye(len(self.labels))[answers])

    @torch.inference_mode()
    def features(self, pixels: np.ndarray) -> np.ndarray:
        square = np.array(Image.fromarray(pixels).resize((SIDE_PX, SIDE_PX), Image.Resampling.BICUBIC))
        with fast_precision(self.device):
            maps = self.network(torch.from_numpy(square)[None].to(self.device).permute(0, 3, 1, 2) / 255)
        # The root keeps a few strong activations from outweighing the rest.
        return maps[0].mean((1, 2)).sqrt().double().cpu().numpy()

    def fit(self, features: np.ndarray, one_hot: np.ndarray) -> None:
        """Ridge regression, which has one exact answer, so that every run gets the same classifier."""
        centred = features - features.mean(0)
        normal = centred.T @ centred + RIDGE * np.eye(features.shape[1])
        self.weights = np.linalg.solve(normal, centred.T @ one_hot)
        self.bias = one_hot.mean(0) - features.mean(0) @ self.weights

    def judge(self, pixels: np.ndarray, box: Box) -> Verdict:
        answer = self.labels[np.argmax(self.features(pixels) @ self.weights + self.bias)]
        return Verdict(label(box), answer, {"accuracy": answer == label(box)})
