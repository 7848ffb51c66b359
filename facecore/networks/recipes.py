"""How each published network is rewritten: neither runs on onnxruntime as it comes."""

from pathlib import Path

import numpy as np
import onnx

from facecore.networks.graphs import GraphWriter, attributes_of, read_graph


def yunet(model_file: Path) -> onnx.ModelProto:
    """YuNet for RGB pictures of any multiple of 32 pixels, with one output (n, 16, rows, columns) per stride.

    The channels are the class and object logits, four for the box and ten for the landmarks.
    """
    nodes, constants = read_graph(model_file)
    writer = GraphWriter()
    made_by = {node.output[0]: node for node in nodes}
    constants[nodes[0].input[1]] = constants[nodes[0].input[1]][:, ::-1]  # it was trained on BGR
    # Each of the twelve outputs ends in a 1x1 and a depthwise convolution; four side by side cost as much as one.
    spatial = [made_by[node.input[0]] for node in nodes if node.op_type == "Transpose"]
    mixing = [made_by[node.input[0]] for node in spatial]
    names = {nodes[0].input[0]: writer.INPUT}
    for node in nodes[: nodes.index(mixing[0])]:
        inputs = [names.get(name) or constants[name] for name in node.input]
        names[node.output[0]] = writer.add(node.op_type, *inputs, **attributes_of(node))

    def side_by_side(convolutions: list[onnx.NodeProto]) -> list[np.ndarray]:
        return [np.concatenate([constants[node.input[part]] for node in convolutions]) for part in (1, 2)]

    outputs = []
    for level in range(3):
        mixed = writer.add("Conv", names[mixing[level].input[0]], *side_by_side(mixing[level::3]))
        outputs.append(writer.add("Conv", mixed, *side_by_side(spatial[level::3]), group=16, pads=[1] * 4))
    return writer.model(["count", 3, "height", "width"], outputs)


def sface(model_file: Path) -> onnx.ModelProto:
    """SFace for any number of aligned RGB faces."""
    nodes, constants = read_graph(model_file)
    writer = GraphWriter()
    names = {nodes[0].input[0]: writer.INPUT}
    for node in nodes:
        if node.op_type == "Constant":
            continue
        source = names[node.input[0]]
        if node.op_type == "Dropout":
            result = source
        elif node.op_type == "PRelu":
            # As convolutions it stays in onnxruntime's blocked layout, which more than halves the whole time.
            slope = constants[node.input[1]][:, None]
            rising = writer.add("Conv", writer.add("Relu", source), 1 - slope, group=len(slope))
            result = writer.add("Add", writer.add("Conv", source, slope, group=len(slope)), rising)
        else:
            result = writer.add(
                node.op_type, source, *map(constants.__getitem__, node.input[1:]), **attributes_of(node)
            )
        names[node.output[0]] = result
    return writer.model(["count", 3, 112, 112], [result])


RECIPES = {"yunet": yunet, "sface": sface}
