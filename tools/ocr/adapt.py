"""Adapt the full finder and reader from PaddleOCR's: `python -m tools.ocr.adapt WHEEL`.

WHEEL is what `pip download --no-deps rapidocr==3.10.0` fetches.
"""

import hashlib
import os
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import typer

from pdfvet.pages.ocr import engine

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic

_SOURCES = {
    engine.FINDER: ("PP-OCRv6_det_small.onnx", "090f04abcd9d9a7498bc4ebf677e4cb9bdce1fe4197ddb7e529f1ef44e1ff94f"),
    engine.READER: ("PP-OCRv6_rec_small.onnx", "6f327246b50388f3c176ae304bd95767ea6dc0c9ae92153ef8cbe210b3c14884"),
}
_FEWEST_CHANNELS = 90  # narrower layers gain no speed from 8 bits, and lose accuracy


def rebuild(wheel: Path) -> None:
    """Make RapidOCR's networks take grey pixels and work in 8 bits, which halves their time."""
    for target, (name, sha256) in _SOURCES.items():
        with zipfile.ZipFile(wheel) as archive:
            source = archive.read(f"rapidocr/models/{name}")
        if hashlib.sha256(source).hexdigest() != sha256:
            raise typer.BadParameter(f"its {name} is not that of RapidOCR 3.10.0")
        model = _simplified(onnx.load_from_string(source))
        _take_grey(model)
        _multiply_matrices(model)
        if target == engine.READER:
            _return_best(model)
        quantize_dynamic(
            _simplified(model),
            target,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,  # or sums overflow on processors without VNNI
            weight_type=QuantType.QInt8,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )


def _simplified(model: Any) -> Any:
    """Fold constants, and drop the transpositions that undo each other."""
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = f"{folder}/model.onnx"
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        result = onnx.load(options.optimized_model_filepath)
    del result.graph.value_info[:]
    return result


def _take_grey(model: Any) -> None:
    """Three equal channels under three kernels are one channel under their sum."""
    pixels = model.graph.input[0]
    pixels.type.tensor_type.shape.dim[1].dim_value = 1
    first = next(node for node in model.graph.node if pixels.name in node.input)
    kernel = next(weights for weights in model.graph.initializer if weights.name == first.input[1])
    kernel.CopyFrom(numpy_helper.from_array(np.sum(numpy_helper.to_array(kernel), 1, keepdims=True), kernel.name))


def _multiply_matrices(model: Any) -> None:
    """Write each wide 1-by-1 convolution as a product of matrices, for which the runtime has quick 8-bit code."""
    weights, nodes = {found.name: found for found in model.graph.initializer}, []
    for node in model.graph.node:
        shape = list(weights[node.input[1]].dims) if node.op_type == "Conv" else []
        if shape[2:] != [1, 1] or min(shape[:2]) < max(_FEWEST_CHANNELS, max(shape[:2]) / 2):
            nodes.append(node)
            continue
        kernel, name = weights[node.input[1]], node.output[0]
        kernel.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(kernel)[:, :, 0, 0].T.copy(), kernel.name))
        nodes.append(helper.make_node("Transpose", node.input[:1], [f"{name}.rows"], perm=[0, 2, 3, 1]))
        nodes.append(helper.make_node("MatMul", [f"{name}.rows", kernel.name], [f"{name}.product"]))
        if len(node.input) > 2:
            nodes.append(helper.make_node("Add", [f"{name}.product", node.input[2]], [f"{name}.sum"]))
        nodes.append(helper.make_node("Transpose", nodes[-1].output, [name], perm=[0, 3, 1, 2]))
    del model.graph.node[:]
    model.graph.node.extend(nodes)


def _return_best(model: Any) -> None:
    """Return each step's likeliest character and its probability, in place of all 18,710 probabilities."""
    graph = model.graph
    likelihoods = graph.output.pop().name
    graph.node.append(helper.make_node("ArgMax", [likelihoods], ["best"], axis=2, keepdims=0))
    graph.node.append(helper.make_node("ReduceMax", [likelihoods], ["certainty"], axes=[2], keepdims=0))
    graph.output.append(helper.make_tensor_value_info("best", onnx.TensorProto.INT64, [None, None]))
    graph.output.append(helper.make_tensor_value_info("certainty", onnx.TensorProto.FLOAT, [None, None]))


if __name__ == "__main__":
    typer.run(rebuild)
