"""Choosing the device on which torch scores or trains."""

import ctypes
import importlib.util
import platform
import sys

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice

DEVICES = ("auto", "cpu", "cuda", "mps")
_GET_TORCH = "Install geoleaf's torch extra, with a build of torch that suits the GPU (see pytorch.org)"


def choose_device(asked: str, progress: Listener) -> str:
    """Turn `--device` into `cpu`, or into a GPU on which torch has just computed.

    `auto` falls back to the CPU with a notice of the reason. A GPU that was asked for by name must work.
    """
    check_device_name(asked)
    device = _gpu_with_a_driver() if asked == "auto" else asked
    if device is None or device == "cpu":
        return "cpu"
    reason = _why_unusable(device)
    if reason is None:
        return device
    if asked != "auto":
        raise GeoleafError(f"--device {device} cannot be used: {reason}. {_GET_TORCH}, or use --device cpu.")
    progress(Notice(f"There is a GPU, but {reason}, so the CPU is used. {_GET_TORCH}."))
    return "cpu"


def check_device_name(device: str) -> None:
    if device not in DEVICES:
        raise GeoleafError(f"'{device}' is not a device. Choose from {', '.join(DEVICES)}.")


def has_torch() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "segmentation_models_pytorch"))


def _gpu_with_a_driver() -> str | None:
    """Look for a GPU without torch, whose import costs seconds and hundreds of megabytes."""
    if sys.platform == "darwin":
        return "mps" if platform.machine() == "arm64" else None
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    return "cuda" if driver.cuInit(0) == 0 else None


def _why_unusable(device: str) -> str | None:
    if not has_torch():
        return "the torch extra is not installed"
    from geoleaf.models.torch_backend.placement import why_unusable

    return why_unusable(device)
