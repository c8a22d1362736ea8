"""Choosing the back end that runs a model."""

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice, ignore
from geoleaf.core.objects import Detector
from geoleaf.core.segmenter import Segmenter
from geoleaf.models.crf.settings import CrfSettings
from geoleaf.models.devices import check_device_name, choose_device, has_torch
from geoleaf.models.store import Model


def open_segmenter(model: Model, device: str = "auto", progress: Listener = ignore) -> Segmenter:
    """Open a semantic model, with ONNX Runtime on the CPU and with torch on a GPU."""
    check_device_name(device)
    if model.card.finds_objects:
        raise GeoleafError(
            f"'{model.card.name}' finds objects, and this needs a model that classifies pixels."
        )
    if model.base and model.lesson:
        from geoleaf.models.taught.segmenter import TaughtSegmenter

        return TaughtSegmenter(open_segmenter(model.base, device, progress), model.lesson, model.card)
    if model.card.reads_field:
        from geoleaf.models.field_segmenter import FieldSegmenter

        if device not in ("auto", "cpu"):
            progress(Notice(f"The model '{model.card.name}' runs on the CPU, so {device} is not used."))
        return FieldSegmenter(model.card)
    if model.runs_on_torch:
        device = choose_device(device, progress)
        if device != "cpu":
            from geoleaf.models.torch_backend.networks import load_for_scoring
            from geoleaf.models.torch_backend.segmenter import TorchSegmenter

            return TorchSegmenter(load_for_scoring(model), model.card, device)
    from geoleaf.models.onnx_backend import OnnxSegmenter, providers_for

    return OnnxSegmenter(model.onnx_path, model.card, providers_for(device), normalise=model.path.is_file())


def open_predictor(
    model: Model, device: str = "auto", progress: Listener = ignore, refinement: CrfSettings | None = None
) -> Segmenter | Detector:
    """Open a model of any task. An object model runs on torch everywhere, and is never refined."""
    if not model.card.finds_objects:
        segmenter = open_segmenter(model, device, progress)
        if refinement is None:
            return segmenter
        from geoleaf.models.crf.segmenter import refined

        return refined(segmenter, refinement)
    if not has_torch():
        raise GeoleafError(
            f"The model '{model.card.name}' finds objects, which needs torch. "
            "Install geoleaf with its torch extra, as the README shows."
        )
    from geoleaf.models.torch_backend.detector import open_detector

    return open_detector(model, choose_device(device, progress))
