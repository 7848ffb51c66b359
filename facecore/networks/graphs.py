"""Reading the weights of a published ONNX file, and writing a new graph."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
RUNTIME_DOMAIN = "com.microsoft"  # onnxruntime's own operations


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def read_graph(model_file: Path) -> tuple[list[onnx.NodeProto], dict[str, Array]]:
    """The nodes that compute, and the constants by name, with block-quantised weights turned into floats."""
    graph = onnx.load(model_file).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            values, scales, zeros = (constants[name] for name in node.input)
            layout = attributes_of(node)
            blocks = np.arange(values.shape[layout["axis"]]) // layout["block_size"]
            scales, zeros = (per_block.take(blocks, layout["axis"]) for per_block in (scales, zeros))
            constants[node.output[0]] = (values.astype(np.float32) - zeros) * scales
        elif node.op_type == "Reshape" and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]].reshape(constants[node.input[1]])
        else:
            nodes.append(node)
    return nodes, constants


class GraphWriter:
    """Collects operations, each of which takes arrays or the names of earlier results."""

    INPUT = "pictures"

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, operation: str, *inputs: str | Array, **attributes: Any) -> str:
        """Append an operation and return the name of its result."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"{operation}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operation, names, [result], **attributes))
        return result

    def _constant(self, value: Array) -> str:
        value = value.astype(np.float32) if value.dtype == np.float64 else value
        self._constants.append(numpy_helper.from_array(value, f"constant_{len(self._constants)}"))
        return self._constants[-1].name

    def model(self, input_shape: list[int | str], outputs: list[str]) -> onnx.ModelProto:
        graph = helper.make_graph(
            self._nodes,
            "network",
            [helper.make_tensor_value_info(self.INPUT, onnx.TensorProto.UINT8, input_shape)],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        versions = [helper.make_opsetid("", 21), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, ir_version=10, opset_imports=versions)
