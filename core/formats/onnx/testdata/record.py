"""Writes recorded.zip: each model of cases.txt, with seeded inputs and the outputs that ONNX Runtime gives."""

import io
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

HERE = Path(__file__).parent


def record(paragraph: str) -> dict[str, bytes]:
    opset, text = paragraph.split(" ", 1)
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "ai.onnx.ml": 4, "local": 1]> {text}')
    random = np.random.default_rng(0)
    inputs = {value.name: random.standard_normal([dim.dim_value for dim in value.type.tensor_type.shape.dim], np.float32)
              for value in model.graph.input}
    outputs = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
    arrays = io.BytesIO()
    np.savez(arrays, **inputs, **{f"out:{i}": output for i, output in enumerate(outputs)})
    return {f"{model.graph.name}.onnx": model.SerializeToString(), f"{model.graph.name}.npz": arrays.getvalue()}


if __name__ == "__main__":
    with zipfile.ZipFile(HERE / "recorded.zip", "w") as archive:
        for case in (HERE / "cases.txt").read_text().strip().split("\n\n")[1:]:
            for name, content in record(case).items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
