"""Choosing the back end that runs a model."""

import ctypes
import importlib.util
import platform
import sys

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice, ignore
from geoleaf.core.objects import Detector
from geoleaf.core.segmenter import Segmenter
from geoleaf.models.crf.settings import CrfSettings
from geoleaf.models.store import Model

DEVICES = ("auto", "cpu", "cuda", "mps")
_INSTALL_TORCH = "Install geoleaf with its torch extra, as the README shows"


def open_segmenter(model: Model, device: str = "auto", progress: Listener = ignore) -> Segmenter:
    """ONNX Runtime on the CPU, torch on a GPU."""
    _check_name(device)
    if model.card.finds_objects:
        raise GeoleafError(
            f"'{model.card.name}' finds objects, and this needs a model that classifies pixels."
        )
    if model.runs_on_torch:
        device = _best_device(progress) if device == "auto" else device
        if device != "cpu":
            return _torch_segmenter(model, device)
    from geoleaf.models.onnx_backend import OnnxSegmenter, providers_for

    return OnnxSegmenter(model.onnx_path, model.card, providers_for(device), normalise=model.path.is_file())


def open_predictor(
    model: Model, device: str = "auto", progress: Listener = ignore, refinement: CrfSettings | None = None
) -> Segmenter | Detector:
    """Any model, ready to run. An object model runs on torch everywhere, and is never refined."""
    if not model.card.finds_objects:
        segmenter = open_segmenter(model, device, progress)
        if refinement is None:
            return segmenter
        from geoleaf.models.crf.segmenter import refined

        return refined(segmenter, refinement)
    _check_name(device)
    if not _has_torch():
        raise GeoleafError(
            f"The model '{model.card.name}' finds objects, which needs torch. {_INSTALL_TORCH}."
        )
    from geoleaf.models.torch_backend.detector import open_detector

    return open_detector(model, _best_device(progress) if device == "auto" else device)


def _check_name(device: str) -> None:
    if device not in DEVICES:
        raise GeoleafError(f"'{device}' is not a device. Choose from {', '.join(DEVICES)}.")


def _best_device(progress: Listener) -> str:
    """Importing torch costs seconds and hundreds of megabytes, so look for a driver first."""
    device = _gpu_driver()
    if device is None:
        return "cpu"
    if _has_torch():
        from geoleaf.models.torch_backend.segmenter import is_available

        if is_available(device):
            return device
    progress(Notice(f"There is a GPU, but no torch that can use it, so the CPU is used. {_INSTALL_TORCH}."))
    return "cpu"


def _gpu_driver() -> str | None:
    if sys.platform == "darwin":
        return "mps" if platform.machine() == "arm64" else None
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    return "cuda" if driver.cuInit(0) == 0 else None


def _has_torch() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "segmentation_models_pytorch"))


def _torch_segmenter(model: Model, device: str) -> Segmenter:
    if not _has_torch():
        raise GeoleafError(f"--device {device} needs torch. {_INSTALL_TORCH}, or use --device cpu.")
    from geoleaf.models.torch_backend.networks import load_network
    from geoleaf.models.torch_backend.segmenter import TorchSegmenter, is_available

    if not is_available(device):
        raise GeoleafError(f"torch finds no {device} device on this machine. Use --device auto or cpu.")
    return TorchSegmenter(load_network(model), model.card, device)
