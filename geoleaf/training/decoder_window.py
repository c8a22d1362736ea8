"""Giving an ONNX graph a window, outside which its decoder does no work.

Only the encoder needs a tile's whole halo. The decoder, which is all that follows an enlargement, is about
half of the work and looks only a short way round each pixel. So whatever enters it is cut to a window, which
is an input with a default. A program that does not set it gets scores for the whole tile.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from geoleaf.models.onnx_window import WINDOW_INPUT, WINDOW_KEY, WindowRule

_PER_PIXEL = {"Add", "Sub", "Mul", "Div", "Max", "Exp", "Relu", "Clip", "Sigmoid", "Identity", "DepthToSpace"}
_WHOLE_TILE = np.array([0, 0, 2**30, 2**30], np.int64)


class _Plane(NamedTuple):
    """A tensor that is laid out like the image, with one cell for every `stride_px` of its pixels."""

    channels: int
    stride_px: int


def add_decoder_window(model: onnx.ModelProto, stride_px: int) -> None:
    """Add the window to a model whose input has a stated size and sides that are multiples of `stride_px`.

    A model is left as it is if it has no decoder, or one with a step that is not known to be local.
    """
    graph = model.graph
    from_image = _descendants(graph, {graph.input[0].name})
    decoded = _descendants(graph, {node.output[0] for node in graph.node if node.op_type == "Resize"})
    decoder = [node for node in graph.node if node.output[0] in decoded]
    used = dict.fromkeys(name for node in decoder for name in node.input if name in from_image)
    planes = _planes(model, stride_px)
    if not decoder or not all(map(_is_local, decoder)) or not used.keys() <= planes.keys():
        return
    entering = {name: planes[name] for name in used if name not in decoded}
    step_px = math.lcm(*(plane.stride_px for plane in entering.values()))
    rule = WindowRule(_reach_px(decoder, planes), step_px)
    model.metadata_props.add(key=WINDOW_KEY, value=rule.as_text())
    _cut_on_entry(graph, decoder, entering)


def _descendants(graph: onnx.GraphProto, names: set[str]) -> set[str]:
    """Name these tensors, and all that are computed from them."""
    found = set(names)
    for node in graph.node:
        if found.intersection(node.input):
            found.update(node.output)
    return found


def _planes(model: onnx.ModelProto, stride_px: int) -> dict[str, _Plane]:
    """Find the tensors whose cells divide the model's stride."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    shapes = {
        each.name: [side.dim_value for side in each.type.tensor_type.shape.dim[1:]]
        for each in (*graph.input, *graph.value_info)
    }
    side_px = shapes[graph.input[0].name][-1]
    strides = {(side_px // step,) * 2: step for step in range(1, stride_px + 1) if stride_px % step == 0}
    return {
        name: _Plane(shape[0], strides[tuple(shape[1:])])
        for name, shape in shapes.items()
        if tuple(shape[1:]) in strides
    }


def _settings(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def _is_local(node: onnx.NodeProto) -> bool:
    """Say whether a step treats every place alike, and looks no further than a kernel."""
    settings = _settings(node)
    match node.op_type:
        case "Conv":
            return set(settings.get("strides", [1])) == {1}
        case "Resize":
            return bool(settings.get("mode") == b"nearest")
        case "Concat" | "Split":
            return bool(settings.get("axis") == 1)
        case other:
            return other in _PER_PIXEL


def _reach_px(decoder: list[onnx.NodeProto], planes: dict[str, _Plane]) -> int:
    """Work out how far in from the window's edge the scores are changed by the cut."""
    reach_px: dict[str, int] = {}
    for node in decoder:
        so_far = max(reach_px.get(name, 0) for name in node.input)
        if node.op_type == "Conv":
            settings = _settings(node)
            cells = max(settings["kernel_shape"]) // 2 * max(settings.get("dilations", [1]))
            so_far += cells * planes[node.input[0]].stride_px
        reach_px |= dict.fromkeys(node.output, so_far)
    return max(reach_px.values())


def _cut_on_entry(graph: onnx.GraphProto, decoder: list[onnx.NodeProto], entering: dict[str, _Plane]) -> None:
    """Put a slice before the decoder's first use of each tensor that enters it."""
    graph.input.append(helper.make_tensor_value_info(WINDOW_INPUT, onnx.TensorProto.INT64, [4]))
    graph.initializer.append(numpy_helper.from_array(_WHOLE_TILE, WINDOW_INPUT))
    for name, plane in entering.items():
        users = [node for node in decoder if name in node.input]
        first = list(graph.node).index(users[0])
        slicing = _slicing(name, plane.stride_px)
        cut = slicing[-1].output[0]
        for node in users:
            node.input[:] = [cut if each == name else each for each in node.input]
        for node in reversed(slicing):
            graph.node.insert(first, node)
        # ONNX Runtime keeps its fast layout only where it knows the number of channels.
        shape = [None, plane.channels, None, None]
        graph.value_info.append(helper.make_tensor_value_info(cut, onnx.TensorProto.FLOAT, shape))


def _slicing(name: str, stride_px: int) -> list[onnx.NodeProto]:
    """Make the steps that cut a tensor to the window."""
    stride, axes, cells, starts, ends, cut = (
        f"{name}/{word}" for word in ("stride", "axes", "cells", "starts", "ends", "cut")
    )
    return [
        helper.make_node("Constant", [], [stride], value_int=stride_px),
        helper.make_node("Constant", [], [axes], value_ints=[2, 3]),
        helper.make_node("Div", [WINDOW_INPUT, stride], [cells]),
        helper.make_node("Split", [cells], [starts, ends]),
        helper.make_node("Slice", [name, starts, ends, axes], [cut]),
    ]
