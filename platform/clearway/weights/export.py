"""A model as an ONNX file, which is written only once ONNX Runtime agrees with PyTorch."""

import logging
import warnings
from importlib.util import find_spec

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clearway.errors import ClearwayError
from clearway.media.storage import Location
from clearway.networks.contract import Generator
from clearway.weights import Model

TRACED_SHAPE = (1, 3, 50, 70)
CHECKED_SHAPES = ((1, 3, 83, 45), (1, 3, 32, 48))
TOLERANCE = 0.25 / 255
OBSTACLES = {"estimate-invert-refine": "it chooses its tiles from each picture, and a traced graph cannot"}
"""By kind of generator."""


class AnySize(nn.Module):
    """Pads and clamps as the Restorer does, so that whoever runs the file need not."""

    def __init__(self, generator: Generator) -> None:
        super().__init__()
        self.generator = generator

    def forward(self, image: Tensor) -> Tensor:
        (height, width), multiple, scale = image.shape[2:], self.generator.multiple, self.generator.scale
        # Rounded up from positive numbers, since ONNX's integer division does not floor.
        below, right = ((side + multiple - 1) // multiple * multiple - side for side in (height, width))
        restored = self.generator(F.pad(image, (0, right, 0, below), mode="replicate")).images[-1]
        return restored[..., : scale * height, : scale * width].clamp(0, 1)


def export_onnx(model: Model, file: Location) -> float:
    """Gives the largest difference from PyTorch, on a scale of 0 to 1."""
    if file.suffix != ".onnx":
        raise ClearwayError(f"The file to write must end in .onnx, not {file.name}")
    if obstacle := OBSTACLES.get(model.card.recipe.generator.kind):
        raise ClearwayError(f"{model.name} cannot be exported: {obstacle}. Run it with `clearway.load`")
    if not all(map(find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise ClearwayError("Exporting needs an extra: in the checkout, pip install '.[export]'")
    network = AnySize(model.generator).eval()
    graph = traced(network, model)
    difference = largest_difference(graph, network)
    if not difference <= TOLERANCE:
        raise ClearwayError(
            f"{model.name} cannot be exported: ONNX Runtime is {255 * difference:.2g} levels from PyTorch"
        )
    file.write_bytes(graph)
    return difference


def traced(network: AnySize, model: Model) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it remarks that torchvision is missing
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                network,
                (torch.zeros(TRACED_SHAPE),),
                input_names=["image"],
                output_names=["restored"],
                dynamic_shapes=[{2: "height", 3: "width"}],
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise ClearwayError(f"{model.name} cannot be exported: {cause}") from error
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props.update({"clearway.name": model.name, "clearway.sha256": model.sha256})
    return program.model_proto.SerializeToString()


@torch.no_grad()
def largest_difference(graph: bytes, network: AnySize) -> float:
    """At other sizes than the traced one, since a trace can freeze a size without saying so."""
    import onnxruntime

    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    differences = []
    for shape in CHECKED_SHAPES:
        image = torch.rand(shape, generator=torch.Generator().manual_seed(0))
        (restored,) = session.run(None, {"image": image.numpy()})
        differences.append((torch.from_numpy(restored) - network(image)).abs().max())
    return torch.stack(differences).max().item()
