"""Where models are. Knowing that takes no PyTorch."""

from pathlib import Path

SHIPPED = {file.stem: file for file in sorted((Path(__file__).parent / "weights").glob("*.safetensors"))}
RUN_MODEL = "model.safetensors"
