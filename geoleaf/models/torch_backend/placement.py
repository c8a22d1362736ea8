"""Putting networks and tensors on a torch device, and finding out whether the device works."""

import threading
from typing import TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)
NO_ROOM_FOR_A_TILE = (
    "The GPU has too little free memory for one tile. Close other programs that use it, or use --device cpu."
)
GPU_LOCK = threading.RLock()
"""Held by every model for each use of the GPU, copies included. Apple's abort on calls from two threads."""


def why_unusable(device: str) -> str | None:
    """Give the reason that torch cannot compute on `cuda` or `mps`, or None if it can.

    torch calls a GPU available even when it holds no code for a GPU of that age, so this runs a convolution.
    """
    is_found = torch.cuda.is_available() if device == "cuda" else torch.backends.mps.is_available()
    if not is_found:
        return f"torch {torch.__version__} finds no {device} device"
    try:
        ones = torch.ones(1, 1, 3, 3, device=device)
        torch.conv2d(ones, ones).item()
    except RuntimeError as error:
        first_line = str(error).partition("\n")[0]
        return f"torch {torch.__version__} cannot compute on the {device} device ({first_line})"
    return None


def is_out_of_memory(error: RuntimeError) -> bool:
    """Recognise a full GPU. CUDA has an error class for it, but Apple's GPUs raise a plain RuntimeError."""
    return isinstance(error, torch.OutOfMemoryError) or "MPS backend out of memory" in str(error)


def release_memory(device: str) -> None:
    """Give a GPU's cached memory back to other programs."""
    if device != "cpu":
        with GPU_LOCK:
            getattr(torch, device).empty_cache()


def memory_layout(device: torch.device) -> torch.memory_format:
    """Choose channels-last, which is faster, except on Apple's GPUs.

    There it makes BatchNorm's gradients silently wrong: github.com/pytorch/pytorch/issues/175189.
    """
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def laid_out(pictures: Tensor) -> Tensor:
    """Give a batch of pictures the memory layout of its device."""
    return pictures.contiguous(memory_format=memory_layout(pictures.device))


def placed(network: Network, device: str) -> Network:
    """Move a network to a device, in that device's memory layout."""
    with GPU_LOCK:
        return network.to(device, memory_format=memory_layout(torch.device(device)))  # type: ignore[call-overload]
