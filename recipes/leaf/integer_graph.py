"""Rewriting `leaf`'s exported ONNX file, so that it runs in whole numbers.

The file takes and gives what it did. Inside, tensors are bytes with their channels last, which is the layout
of ONNX Runtime's own integer operators.
"""

import functools
from pathlib import Path

import numpy as np
import onnx
import torch
from codes import Code
from graph import Graph
from onnx import TensorProto, helper, numpy_helper
from rounding import Block, Layer, Level, Rounded
from windows import RULE, cut, level_windows

from geoleaf.models.onnx_backend import PIXELS_INPUT
from geoleaf.models.onnx_cells import CELLS_INPUT
from geoleaf.models.onnx_window import WINDOW_INPUT, WINDOW_KEY

_RUNTIME = "com.microsoft"
_GIST = "/network/body/context/context.2/Relu_output_0"
"""The name that the exporter gives the gist, by which teaching asks for it."""
_CHANNELS_FIRST, _CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


def write_in_integers(path: Path, rounded: Rounded) -> None:
    """Replace the graph of the file that was exported from the rounded network."""
    model = onnx.load(path)
    graph = Graph()
    *skipped, coarsest = _encode(graph, _pixels(graph, model.graph), rounded.encoder)
    context = _convolve(graph, coarsest, rounded.context)
    _gist(graph, context, rounded.context.given)
    _output(graph, model.graph, _decode(graph, context, skipped, rounded.decoder), rounded.head)
    metadata = {each.key: each.value for each in model.metadata_props}
    helper.set_model_props(model, metadata | {WINDOW_KEY: RULE.as_text()})
    constants = graph.constants + [each for each in model.graph.initializer if each.name == WINDOW_INPUT]
    ends = model.graph.input, model.graph.output
    model.graph.CopyFrom(helper.make_graph(graph.nodes, "leaf", *ends, constants))
    model.opset_import.add(domain=_RUNTIME, version=1)
    onnx.checker.check_model(model)
    onnx.save(model, path)


def _pixels(graph: Graph, exported: onnx.GraphProto) -> str:
    """Join the pictures that come as floats to those that come as bytes, which by default are none."""
    rgb = exported.input[0]
    side_px = rgb.type.tensor_type.shape.dim[2].dim_value
    exported.input.append(
        helper.make_tensor_value_info(PIXELS_INPUT, TensorProto.UINT8, [None, None, None, 3])
    )
    graph.constants.append(
        numpy_helper.from_array(np.empty((0, side_px, side_px, 3), np.uint8), PIXELS_INPUT)
    )
    planes = graph.add("QuantizeLinear", rgb.name, np.float32(1 / 255), np.uint8(0))
    return graph.add("Concat", graph.add("Transpose", planes, perm=_CHANNELS_LAST), PIXELS_INPUT, axis=0)


def _encode(graph: Graph, pixels: str, stages: list[list[Block]]) -> list[str]:
    """Add the encoder's stages, and name what each gives."""
    (stem,), *others = stages
    found = [_stem(graph, pixels, *stem.layers)]
    for stage in others:
        found.append(functools.reduce(functools.partial(_block, graph), stage, found[-1]))
    return found


def _block(graph: Graph, taken: str, block: Block) -> str:
    given = _convolve(graph, taken, *block.layers)
    if not block.shortcut:
        return given
    recoded = _convolution(graph, taken, block.shortcut, group=len(block.shortcut.kernel))
    code = _scalars(block.given)
    return graph.add("QLinearAdd", recoded, *code, given, *code, *code, domain=_RUNTIME)


def _stem(graph: Graph, pixels: str, stem: Layer) -> str:
    """Add the first layer. Three channels would idle the CPU, so four pixels of a row are taken as one."""
    width = len(stem.kernel)
    of_eight = torch.cat([torch.nn.functional.pad(stem.kernel, ends) for ends in ((3, 2), (5, 0))])
    kernel = of_eight.unflatten(3, (2, 4)).permute(0, 4, 1, 2, 3).flatten(1, 2)
    twice = stem.given._replace(shape=stem.given.shape.repeat(2))
    paired = stem._replace(kernel=kernel, bias=stem.bias.repeat(2), units=stem.units.repeat(2), given=twice)
    fours = graph.add("Reshape", pixels, np.array([0, 0, -1, 12]))
    pairs = _convolution(graph, fours, paired, strides=[2, 1], pads=[1, 1, 0, 0])
    return graph.add("Reshape", pairs, np.array([0, 0, -1, width]))


def _convolve(graph: Graph, found: str, *layers: Layer) -> str:
    for layer in layers:
        pads = [layer.kernel.shape[-1] // 2] * 4
        source = layer.source.convolution
        found = _convolution(graph, found, layer, strides=list(source.stride), pads=pads, group=source.groups)
    return found


def _convolution(graph: Graph, taken: str, layer: Layer, **settings: int | list[int]) -> str:
    """Add one layer. Where its zero is 0, the least byte is its ReLU."""
    return graph.add(
        "QLinearConv",
        *(taken, np.float32(1), np.uint8(layer.taken.zero)),
        *(layer.kernel.char().numpy(), layer.gains.numpy(), np.int8(0)),
        *(np.float32(1), np.uint8(layer.given.zero)),
        layer.bias.int().numpy(),
        domain=_RUNTIME,
        channels_last=1,
        **settings,
    )


def _decode(graph: Graph, found: str, skipped: list[str], levels: list[Level]) -> str:
    """Add the decoder. Each level works only in its own window."""
    covered = None
    windows = level_windows(graph, len(levels))
    for level, features, (window, stride_px) in zip(levels, skipped[::-1], windows[::-1], strict=True):
        coarser = cut(graph, found, 2 * stride_px, window, covered)
        found = _level(graph, coarser, cut(graph, features, stride_px, window), level)
        covered = window
    return found


def _level(graph: Graph, coarser: str, skipped: str, level: Level) -> str:
    total = graph.add(
        "QLinearAdd",
        *(_doubled(graph, coarser), *_scalars(level.coarser)),
        *(_convolve(graph, skipped, level.skip), *_scalars(level.skip.given)),
        *_scalars(level.layers[0].taken),
        domain=_RUNTIME,
    )
    return _convolve(graph, total, *level.layers)


def _scalars(code: Code) -> tuple[np.generic, np.generic]:
    return np.float32(code.stretch), np.uint8(code.zero)


def _doubled(graph: Graph, found: str) -> str:
    """Repeat each cell and each row. Resize takes many times as long in this layout."""
    cells = graph.add("Concat", found, found, axis=3)
    rows = graph.add("Concat", cells, cells, axis=2)
    return graph.add("Reshape", rows, graph.add("Mul", graph.add("Shape", found), np.array([1, 2, 2, 1])))


def _gist(graph: Graph, found: str, code: Code) -> None:
    """Add the gist as planes of floats. No other step takes it."""
    planes = graph.add("Transpose", found, perm=_CHANNELS_FIRST)
    graph.add("DequantizeLinear", planes, code.steps.numpy(), axis=1)
    graph.nodes[-1].output[0] = _GIST


def _output(graph: Graph, exported: onnx.GraphProto, found: str, head: Layer) -> None:
    """Add the head, and unless its scores are asked for in cells, the steps that make them probabilities."""
    exported.input.append(helper.make_tensor_value_info(CELLS_INPUT, TensorProto.BOOL, []))
    graph.constants.append(numpy_helper.from_array(np.array(False), CELLS_INPUT))
    # Each branch has its own head, because one that only passed the scores on would copy them.
    cells = graph.branch(lambda: _head(graph, found, head))
    planes = graph.branch(lambda: _probabilities(graph, found, head))
    graph.add("If", CELLS_INPUT, then_branch=cells, else_branch=planes)
    graph.nodes[-1].output[0] = exported.output[0].name


def _head(graph: Graph, found: str, head: Layer) -> str:
    """Add the last layer. Its scores are floats, so that no two classes tie."""
    return graph.add(
        "MatMulIntegerToFloat",
        *(found, head.kernel.flatten(1).T.char().numpy(), np.float32(1), head.gains.numpy()),
        *(np.uint8(0), np.zeros(len(head.gains), np.int8), (head.bias * head.gains).numpy()),
        domain=_RUNTIME,
    )


def _probabilities(graph: Graph, found: str, head: Layer) -> str:
    """Add the head and a softmax."""
    scores = _head(graph, found, head)
    n_classes = len(head.gains) // 4
    # Two moves of whole runs do the work of DepthToSpace, in a quarter of its time.
    pairs = graph.add("Reshape", scores, np.array([0, -1, 2 * n_classes, 2]))
    by_class = graph.add("Transpose", pairs, perm=[0, 2, 1, 3])
    sides = graph.add("Shape", found, start=1, end=3)
    shape = graph.add("Concat", np.array([-1, 2]), graph.add("Mul", sides, np.array([1, 2])), axis=0)
    rows = graph.add("Transpose", graph.add("Reshape", by_class, shape), perm=[0, 2, 1, 3])
    shape = graph.add("Concat", np.array([-1, n_classes]), graph.add("Mul", sides, np.array(2)), axis=0)
    odds = graph.add("Exp", graph.add("Reshape", rows, shape))
    return graph.add("Div", odds, _class_sum(graph, odds, n_classes))


def _class_sum(graph: Graph, planes: str, n_classes: int) -> str:
    """Add up the planes as a product of matrices, which is several times as fast as ReduceSum."""
    flat = graph.add("Reshape", planes, np.array([0, 0, -1]))
    total = graph.add("MatMul", np.ones((1, n_classes), np.float32), flat)
    shape = graph.add("Concat", np.array([-1, 1]), graph.add("Shape", planes, start=2), axis=0)
    return graph.add("Reshape", total, shape)
