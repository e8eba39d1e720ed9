"""Writing the network for ONNX Runtime."""

import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from training.network import KNOTS, Network, Shipped

_WIDE = 64  # channels, from which a layer's weights lose nothing as bytes


def export(network: Network, path: Path) -> None:
    """Write the graph, with each inner filter as a scale times bytes or half-precision numbers."""
    plane, file = torch.ones(1, 1, 32, 32), io.BytesIO()
    told = torch.ones(1), torch.ones(1, 2, KNOTS, KNOTS), torch.ones(1, 1)
    torch.onnx.export(
        Shipped(network).eval(),
        (plane, plane.clone(), *told),
        file,  # type: ignore[arg-type]
        dynamo=False,
        opset_version=18,
        input_names=["y", "variance", "floor", "density", "progress"],
        output_names=["noise"],
        dynamic_axes={name: {2: "rows", 3: "columns"} for name in ("y", "variance", "noise")},
    )
    model = onnx.load_from_string(file.getvalue())
    for weight in list(model.graph.initializer):
        values, name = numpy_helper.to_array(weight), weight.name
        if values.ndim < 4 or values.shape[1] == 1:
            continue
        scale = np.abs(values).max((1, 2, 3), keepdims=True) / 127
        is_wide = values.shape[1] >= _WIDE
        small = np.round(values / scale).astype(np.int8) if is_wide else np.float16(values / scale)
        weight.CopyFrom(numpy_helper.from_array(small, f"{name}.small"))
        model.graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
        for node in (
            helper.make_node("Mul", [f"{name}.full", f"{name}.scale"], [name]),
            helper.make_node("Cast", [weight.name], [f"{name}.full"], to=TensorProto.FLOAT),
        ):
            model.graph.node.insert(0, node)
    onnx.save(model, path)
