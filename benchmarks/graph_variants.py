"""Would int8 weights, or bytes in and classes out, make a model's ONNX graph faster on this CPU?

Usage: python benchmarks/graph_variants.py SCRATCH_FOLDER [--model leaf]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from large_trial import large_trial
from onnx import TensorProto, helper

from geoleaf.core.grid import Window
from geoleaf.models.onnx_backend import CPU, OnnxSegmenter, open_session
from geoleaf.models.store import open_model
from geoleaf.scenes.orthomosaic import open_orthomosaic


def with_bytes_and_classes(source: Path, target: Path) -> None:
    """The same graph, taking one uint8 picture and giving uint8 classes."""
    model = onnx.load(source)
    graph = model.graph
    graph.initializer.append(helper.make_tensor("white", TensorProto.FLOAT, [], [255]))
    nodes = [
        helper.make_node("Transpose", ["bytes"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Cast", ["planes"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Div", ["floats", "white"], ["rgb"]),
        *graph.node,
        helper.make_node("ArgMax", ["scores"], ["best"], axis=1, keepdims=0),
        helper.make_node("Cast", ["best"], ["classes"], to=TensorProto.UINT8),
    ]
    ends = [[helper.make_tensor_value_info(name, TensorProto.UINT8, None)] for name in ("bytes", "classes")]
    graph.CopyFrom(helper.make_graph(nodes, "bytes", *ends, graph.initializer))
    onnx.save(model, target)


def in_int8(source: Path, target: Path, tiles: list[np.ndarray]) -> None:
    from onnxruntime import quantization  # after the back end has turned telemetry off

    batches = iter({"rgb": tile[:512, :512].transpose(2, 0, 1)[None] / np.float32(255)} for tile in tiles)

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(batches, None)

    quantization.quantize_static(
        source,
        target,
        Reader(),
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        op_types_to_quantize=["Conv", "Relu", "Resize", "Concat"],
    )


def timed(segment: Callable[[np.ndarray], np.ndarray], tiles: list[np.ndarray]) -> tuple[float, np.ndarray]:
    """The quickest tile's seconds, and each tile's severity in points."""
    seconds, severities = [], []
    for tile in tiles:
        start = time.perf_counter()
        classes = segment(tile)
        seconds.append(time.perf_counter() - start)
        severities.append(100 * np.sum(classes >= 2) / max(1, np.sum(classes >= 1)))
    return min(seconds), np.array(severities)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="leaf")
    args = parser.parse_args()
    model, ortho = open_model(args.model), open_orthomosaic(large_trial(args.folder, 150).ortho)
    shipped = OnnxSegmenter(model.onnx_path, model.card, [CPU], normalise=False)
    side = shipped.tile_shape.height
    pictures = [ortho.read(Window(at, at, at + side, at + side)).rgb for at in range(500, 9500, 500)]
    tiles, calibration = pictures[::3], pictures[1::3]
    with_bytes_and_classes(model.onnx_path, args.folder / "bytes.onnx")
    in_int8(model.onnx_path, args.folder / "int8.onnx", calibration)
    session = open_session(args.folder / "bytes.onnx", [CPU])
    variants = {
        "bytes in, classes out": lambda rgb: session.run(None, {"bytes": rgb[None]})[0],
        "int8": OnnxSegmenter(args.folder / "int8.onnx", model.card, [CPU], normalise=False).segment,
    }
    base_s, base = timed(shipped.segment, tiles)
    print(f"as shipped: {1000 * base_s:.0f} ms a tile")
    for name, segment in variants.items():
        seconds, severities = timed(segment, tiles)
        moved = np.abs(severities - base).max()
        print(f"{name}: {base_s / seconds:.2f} times as fast; severity moves by up to {moved:.2f} points")


if __name__ == "__main__":
    main()
