"""Where a network runs, and in what precision."""

import torch

from clearway.errors import ClearwayError


def choose_device(name: str | None) -> torch.device:
    """The named PyTorch device; with no name, CUDA where there is one, or else the CPU."""
    try:
        return torch.empty(0, device=name or ("cuda" if torch.cuda.is_available() else "cpu")).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ClearwayError(f"Cannot use device '{name}': {str(error).splitlines()[0]}") from error


def fast_precision(device: torch.device) -> torch.autocast:
    """bf16 where the hardware has it. Emulated, it is many times slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def use_threads(count: int) -> None:
    """For PyTorch's operations on the calling thread, and on threads that start later."""
    torch.get_num_threads()  # a thread's first operation would otherwise undo the setting
    torch.set_num_threads(count)
