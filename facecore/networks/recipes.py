"""How each published network is rewritten: neither runs on onnxruntime as it comes."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
RUNTIME_DOMAIN = "com.microsoft"  # onnxruntime's own operations
LARGEST_WEIGHT = 63  # AVX2 adds pairs of products in 16 bits, which full 8-bit weights would overflow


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


def yunet(model_file: Path) -> onnx.ModelProto:
    """YuNet for RGB pictures of any multiple of 32 pixels. It gives a score (n, cells) and a shape (n, cells, 14).

    The cells run row by row at stride 8, then 16, then 32. A shape is four numbers for the box and ten for landmarks.
    """
    nodes, constants = read_graph(model_file)
    writer = GraphWriter()
    made_by = {node.output[0]: node for node in nodes}
    constants[nodes[0].input[1]] = constants[nodes[0].input[1]][:, ::-1]  # it was trained on BGR
    # Each of the twelve outputs ends in a 1x1 and a depthwise convolution; four side by side cost as much as one.
    spatial = [made_by[node.input[0]] for node in nodes if node.op_type == "Transpose"]
    mixing = [made_by[node.input[0]] for node in spatial]
    planes = writer.add("Transpose", writer.INPUT, perm=[0, 3, 1, 2])
    names = {nodes[0].input[0]: writer.add("Cast", planes, to=onnx.TensorProto.FLOAT)}
    for node in nodes[: nodes.index(mixing[0])]:
        inputs = [names.get(name) or constants[name] for name in node.input]
        names[node.output[0]] = writer.add(node.op_type, *inputs, **attributes_of(node))

    def side_by_side(convolutions: list[onnx.NodeProto]) -> list[Array]:
        return [np.concatenate([constants[node.input[part]] for node in convolutions]) for part in (1, 2)]

    levels = []
    for level in range(3):
        mixed = writer.add("Conv", names[mixing[level].input[0]], *side_by_side(mixing[level::3]))
        head = writer.add("Conv", mixed, *side_by_side(spatial[level::3]), group=16, pads=[1] * 4)
        levels.append(writer.add("Reshape", writer.add("Transpose", head, perm=[0, 2, 3, 1]), np.array([0, -1, 16])))
    cells = writer.add("Concat", *levels, axis=1)
    is_face, is_object = (writer.add("Sigmoid", writer.add("Gather", cells, np.array(at), axis=2)) for at in (0, 1))
    scores = writer.add("Sqrt", writer.add("Mul", is_face, is_object))
    shapes = writer.add("Slice", cells, np.array([2]), np.array([16]), np.array([2]))
    return writer.model(["count", "height", "width", 3], [scores, shapes])


def sface(model_file: Path) -> onnx.ModelProto:
    """SFace in 8-bit arithmetic, for any number of aligned RGB faces.

    It is a chain of convolution, batch normalisation and PRelu. The normalisation gives every channel a variance of
    one, so one range serves all activations and no sample pictures are needed.
    """
    nodes, constants = read_graph(model_file)
    convolutions, norms, prelus, (dense,) = (
        [node for node in nodes if node.op_type == kind] for kind in ("Conv", "BatchNormalization", "PRelu", "Gemm")
    )
    writer = GraphWriter()
    # With a fourth, unused channel, onnxruntime takes a much faster way through the first convolution.
    first = layer = _Bytes(writer.add("Pad", writer.INPUT, np.array([0] * 7 + [1])), step=1 / 128, zero=128)
    signs = np.ones(3)
    for convolution, norm, prelu in zip(convolutions, norms, prelus, strict=False):
        layout = attributes_of(convolution)
        weights = constants[convolution.input[1]] * signs.reshape((-1, 1, 1, 1) if layout["group"] > 1 else (-1, 1, 1))
        gain, bias = _normalisation(norm, constants)
        if layer is first:  # the published network subtracts 127.5, not 128
            bias = bias + gain * weights.sum(axis=(1, 2, 3)) * layer.step / 2
            weights = np.pad(weights, ((0, 0), (0, 1), (0, 0), (0, 0)))
        # PRelu is max(x, slope * x) for slopes up to 1. Steeper channels are negated, and the next layer undoes that.
        slopes = constants[prelu.input[1]][:, None]
        signs = np.where(slopes.ravel() > 1, -1.0, 1.0)
        linear = _convolve(writer, layer, weights * (gain * signs)[:, None, None, None], bias * signs, **layout)
        sloped = _convolve(writer, linear, slopes, np.zeros(len(slopes)), group=len(slopes))
        layer = linear._replace(name=writer.add("Max", linear.name, sloped.name))

    (gain_in, bias_in), (gain_out, bias_out) = (_normalisation(norm, constants) for norm in norms[-2:])
    weights = constants[dense.input[1]].reshape(len(gain_out), len(gain_in), -1)
    bias = (constants[dense.input[2]] + weights.sum(axis=2) @ bias_in) * gain_out + bias_out
    weights = (weights * np.outer(gain_out, gain_in * signs)[..., None]).T.reshape(-1, len(bias))
    steps = abs(weights).max(axis=0) / LARGEST_WEIGHT
    step, zero = layer.scaling()
    inputs = writer.add("Flatten", layer.name), np.rint(weights / steps).astype(np.int8), step, steps, zero
    vectors = writer.add("MatMulIntegerToFloat", *inputs, np.zeros(len(bias), np.int8), bias, domain=RUNTIME_DOMAIN)
    return writer.model(["count", 112, 112, 3], [vectors])


class _Bytes(NamedTuple):
    """A result held as bytes, channels last; each stands for `step * (byte - zero)`."""

    name: str
    step: float = 12.5 / 255  # from 5.5 standard deviations below zero to 7 above
    zero: int = 112

    def scaling(self) -> tuple[Array, Array]:
        return np.array(self.step), np.array(self.zero, np.uint8)


def _normalisation(node: onnx.NodeProto, constants: dict[str, Array]) -> tuple[Array, Array]:
    """A batch normalisation as a gain and a bias per channel."""
    scale, shift, mean, variance = (constants[name] for name in node.input[1:])
    gain = scale / np.sqrt(variance + attributes_of(node)["epsilon"])
    return gain, shift - mean * gain


def _convolve(writer: GraphWriter, source: _Bytes, weights: Array, bias: Array, **layout: Any) -> _Bytes:
    largest = LARGEST_WEIGHT if layout["group"] == 1 else 127  # depthwise kernels widen before they multiply
    steps = abs(weights).max(axis=(1, 2, 3)) / largest
    name = writer.add(
        "QLinearConv",
        source.name,
        *source.scaling(),
        np.rint(weights / steps[:, None, None, None]).astype(np.int8),
        steps,
        np.zeros(len(steps), np.int8),
        *_Bytes("").scaling(),
        np.rint(bias / steps / source.step).astype(np.int32),
        domain=RUNTIME_DOMAIN,
        channels_last=1,
        **layout,
    )
    return _Bytes(name)


RECIPES = {"yunet": yunet, "sface": sface}
