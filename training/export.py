"""Writing the network for ONNX Runtime."""

import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from training.network import KNOTS, Network, Shipped


def export(network: Network, path: Path) -> None:
    """Write the graph, with the inner weights in half precision to halve the file."""
    plane, file = torch.ones(1, 1, 32, 32), io.BytesIO()
    torch.onnx.export(
        Shipped(network).eval(),
        (plane, plane.clone(), torch.ones(1), torch.ones(1, 1, KNOTS, KNOTS)),
        file,  # type: ignore[arg-type]
        dynamo=False,
        opset_version=18,
        input_names=["y", "variance", "floor", "density"],
        output_names=["noise"],
        dynamic_axes={name: {2: "rows", 3: "columns"} for name in ("y", "variance", "noise")},
    )
    model = onnx.load_from_string(file.getvalue())
    for weight in model.graph.initializer:
        values, name = numpy_helper.to_array(weight), weight.name
        if values.ndim == 4 and values.shape[1] > 1:
            weight.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    onnx.save(model, path)
