"""Converts ONNX models to MXNet's files, runs those in MXNet, and compares the outputs with the original's."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness
import node_tests
import numpy as np
import onnx
from harness import Array, GlassnetError, Result


class MXNetProcess:
    """A child process that runs mxnet_runner.py, and is restarted when MXNet crashes."""

    def __init__(self, python: Path) -> None:
        self.command = [python, Path(__file__).with_name("mxnet_runner.py")]
        self.process: subprocess.Popen[str] | None = None

    def run_model(self, directory: Path) -> str:
        """Returns MXNet's error, or "" if it wrote actual.npz."""
        self.process = self.process or subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=os.environ | {"MXNET_ENGINE_TYPE": "NaiveEngine", "OMP_NUM_THREADS": "1"},
        )
        assert self.process.stdin and self.process.stdout
        print(directory, file=self.process.stdin, flush=True)
        if response := self.process.stdout.readline():
            return response.strip()
        status, self.process = self.process.wait(), None
        return f"mxnet_runner.py exited with status {status}"


def load_inputs(path: Path, graph: onnx.GraphProto) -> dict[str, Array]:
    """Loads the inputs that are stored in the model's directory, and generates random values for the others."""
    if (data_directory := path.with_name(node_tests.DATA_DIRECTORY_NAME)).exists():
        return {name: node_tests.load_tensor(file) for name, file in node_tests.list_input_paths(data_directory, graph).items()}
    declared = node_tests.list_input_declarations(graph)
    stored = {file.stem: np.load(file) for file in path.parent.glob("*.npy")}
    if path.with_suffix(".io.npz").exists():
        stored |= np.load(path.with_suffix(".io.npz"))
    for value in declared:
        tensor = value.type.tensor_type
        values = np.random.default_rng(0).random([dim.dim_value or 1 for dim in tensor.shape.dim])
        stored.setdefault(value.name, np.asarray(values, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)))
    return {value.name: stored[value.name] for value in declared}


def convert_model(glassnet: Path, model: onnx.ModelProto, inputs: dict[str, Array], directory: Path) -> list[str]:
    """Returns the flags for the inputs. If a shape depends on an input, all but the first become initializers."""
    onnx.save(model, directory / "model.onnx")
    flags = harness.save_inputs(directory, inputs)
    try:
        harness.run_glassnet(glassnet, "convert", directory / "model.onnx", *flags, "--output", directory / "model-symbol.json")
    except GlassnetError as error:
        if len(inputs) < 2 or "depends on data" not in str(error):
            raise
        first, *others = inputs
        model.graph.initializer.extend(onnx.numpy_helper.from_array(inputs[name], name) for name in others)
        return convert_model(glassnet, model, {first: inputs[first]}, directory)
    return flags


def check_model(glassnet: Path, mxnet: MXNetProcess, name: str, path: Path, directory: Path) -> Result:
    model = onnx.load(path)
    if not node_tests.has_mxnet_dtypes(model.graph):
        return Result(name, "unsupported", "an input or an output has a type that MXNet lacks")
    inputs = load_inputs(path, model.graph)
    try:
        flags = convert_model(glassnet, model, inputs, directory)
    except GlassnetError as error:
        return Result(name, "rejected", str(error))
    np.savez(directory / "inputs.npz", **inputs)
    if message := mxnet.run_model(directory):
        return Result(name, "failed", message)
    if (data_directory := path.with_name(node_tests.DATA_DIRECTORY_NAME)).exists():
        expected = node_tests.load_expected_outputs(data_directory, model.graph)
    else:
        harness.run_glassnet(glassnet, "run", directory / "model.onnx", *flags, "--output", directory / "expected.npz")
        expected = harness.load_outputs(directory / "expected.npz")
    actual = harness.load_outputs(directory / "actual.npz")
    mismatch = harness.describe_layer_mismatch(actual, [np.atleast_1d(values) for values in expected])
    return Result(name, "failed" if mismatch else "passed", mismatch)


def check_models(options: argparse.Namespace) -> Iterator[Result]:
    mxnet = MXNetProcess(options.mxnet_python)
    for source in options.models or [node_tests.DIRECTORY]:
        for path in [source] if source.is_file() else sorted(source.glob("*/model.onnx")):
            name = path.parent.name if path.name == "model.onnx" else path.stem
            if re.search(options.only, name) and not node_tests.RANDOM_TESTS.search(name):
                with tempfile.TemporaryDirectory() as directory:
                    yield check_model(options.glassnet, mxnet, name, path, Path(directory))


if __name__ == "__main__":
    parser = harness.create_parser(__doc__)
    parser.add_argument("--mxnet-python", type=Path, default=sys.executable, help="an interpreter that has MXNet")
    parser.add_argument(
        "models", type=Path, nargs="*", help="ONNX files, or directories of NAME/model.onnx; by default ONNX's node tests"
    )
    arguments = parser.parse_args()
    sys.exit(harness.print_report(check_models(arguments), arguments.verbose))
