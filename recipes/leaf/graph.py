"""Writing an ONNX graph step by step."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class Graph:
    """Nodes and constants, in the order in which they are added."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._numbers = itertools.count()

    def add(self, operator: str, *inputs: str | np.ndarray | np.generic, **settings: Any) -> str:
        """Add a node, and name its output. An input is a tensor's name or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator}_{next(self._numbers)}"
        self.nodes.append(helper.make_node(operator, names, [output], **settings))
        return output

    def branch(self, add_nodes: Callable[[], str]) -> onnx.GraphProto:
        """Make a branch for an If, from the nodes that a function adds and the tensor that it names."""
        start = len(self.nodes)
        output = helper.make_tensor_value_info(add_nodes(), TensorProto.FLOAT, None)
        self.nodes, its_nodes = self.nodes[:start], self.nodes[start:]
        return helper.make_graph(its_nodes, output.name, [], [output])

    def _constant(self, values: np.ndarray | np.generic) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values), f"constant_{len(self.constants)}"))
        return self.constants[-1].name
