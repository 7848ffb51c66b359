"""ONNX embedders of the ArcFace kind, as a user would bring them."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from facecore.networks.recipes import read_graph
from tests.support import MODELS


def _saved(path, nodes, constants, picture, vector):
    weights = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "embedder", [picture], [vector], weights)
    onnx.save(helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)]), path)
    return path


def float_sface(path, offset=0.0, divisor=1.0, models=MODELS):
    """SFace with plain float weights, for one face at a time. It expects each byte as (byte - offset) / divisor."""
    (published,) = models.glob("face_recognition_sface*.onnx")
    (nodes, constants), graph = read_graph(published), onnx.load(published).graph
    used = {name: constants[name] for node in nodes for name in node.input if name in constants}
    to_bytes = [
        helper.make_node("Mul", ["picture", "divisor"], ["stretched"]),
        helper.make_node("Add", ["stretched", "offset"], [graph.input[0].name]),
    ]
    used |= {"divisor": np.float32(divisor), "offset": np.float32(offset)}
    picture = helper.make_tensor_value_info("picture", TensorProto.FLOAT, [1, 3, 112, 112])
    return _saved(path, to_bytes + nodes, used, picture, graph.output[0])


def tiny_network(path, shape=("n", 3, 112, 112), length=48, seed=0):
    """A random projection of the pixels, shrunk to 14 x 14. It needs no download, and tells pictures apart."""
    channels_last, side = shape[-1] == 3, shape[2]
    nodes = [
        helper.make_node("Transpose", ["picture"], ["planes"], perm=[0, 3, 1, 2] if channels_last else [0, 1, 2, 3]),
        helper.make_node("AveragePool", ["planes"], ["small"], kernel_shape=[side // 14] * 2, strides=[side // 14] * 2),
        helper.make_node("Flatten", ["small"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["vector"]),
    ]
    weights = np.random.default_rng(seed).normal(size=(3 * 14 * 14, length)).astype(np.float32)
    picture = helper.make_tensor_value_info("picture", TensorProto.FLOAT, list(shape))
    vector = helper.make_tensor_value_info("vector", TensorProto.FLOAT, [shape[0], length])
    return _saved(path, nodes, {"weights": weights - weights.mean(axis=0)}, picture, vector)
