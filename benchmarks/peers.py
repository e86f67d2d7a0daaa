"""Times spandrel's NAFNet-32 and SPAN-28 as released, in fp32, and prints their seconds as JSON.

    pip install --no-deps --target runs/peers spandrel==0.4.2 einops==0.8.2
    PYTHONPATH=runs/peers python benchmarks/peers.py [NAME]...

A folder of their own keeps them out of our environment, yet on the same PyTorch build as our models.
Their weights are random, since their time does not depend on those.
"""

import json
import sys
from unittest.mock import MagicMock

import torch
from harness import seconds

# spandrel imports torchvision for two other architectures, and it does not load beside every PyTorch build.
sys.modules.update(dict.fromkeys(["torchvision", "torchvision.transforms.functional"], MagicMock()))
from spandrel.architectures.NAFNet import NAFNet  # noqa: E402
from spandrel.architectures.SPAN import SPAN  # noqa: E402


@torch.inference_mode()
def best_s(network: torch.nn.Module, width: int, height: int, calls: int) -> float:
    return min(seconds(network.eval(), torch.rand(1, 3, height, width)) for _ in range(calls))


def nafnet() -> float:
    """The GoPro configuration, on a 720p still."""
    network = NAFNet(width=32, enc_blk_nums=[1, 1, 1, 28], middle_blk_num=1, dec_blk_nums=[1, 1, 1, 1])
    return best_s(network, 1280, 720, calls=2)


def span() -> float:
    """×4 from 320×180. Its branches are not folded ahead of time: as released, it folds them at each call."""
    return best_s(SPAN(num_in_ch=3, num_out_ch=3, feature_channels=28, upscale=4), 320, 180, calls=12)


PEERS = {"NAFNet-32": nafnet, "SPAN-28": span}

if __name__ == "__main__":
    print(json.dumps({name: PEERS[name]() for name in sys.argv[1:] or PEERS}))
