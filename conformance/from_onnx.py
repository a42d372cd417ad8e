"""Runs ONNX's node tests with `glassnet run`, and compares the outputs with the expected ones."""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness
import node_tests
import onnx
from harness import GlassnetError, Result


def check_test(glassnet: Path, model_path: Path, graph: onnx.GraphProto) -> Result:
    name, data_directory = model_path.parent.name, model_path.with_name(node_tests.DATA_DIRECTORY_NAME)
    flags = [f"--input={input_name}={path}" for input_name, path in node_tests.list_input_paths(data_directory, graph).items()]
    with tempfile.TemporaryDirectory() as directory:
        output_path = Path(directory) / "actual.npz"
        try:
            harness.run_glassnet(glassnet, "run", model_path, *flags, "--output", output_path)
        except GlassnetError as error:
            return Result(name, "rejected", str(error))
        actual = harness.load_outputs(output_path)
    mismatch = harness.describe_layer_mismatch(actual, node_tests.load_expected_outputs(data_directory, graph))
    return Result(name, "failed" if mismatch else "passed", mismatch)


def check_tests(options: argparse.Namespace) -> Iterator[Result]:
    for model_path in sorted(node_tests.DIRECTORY.glob("*/model.onnx")):
        name = model_path.parent.name
        if re.search(options.only, name) and not node_tests.RANDOM_TESTS.search(name):
            graph = onnx.load(model_path).graph
            if node_tests.has_mxnet_dtypes(graph):
                yield check_test(options.glassnet, model_path, graph)


if __name__ == "__main__":
    arguments = harness.create_parser(__doc__).parse_args()
    if not node_tests.DIRECTORY.is_dir():
        sys.exit(f"onnx {onnx.__version__} does not include the node tests: {node_tests.DIRECTORY} does not exist")
    sys.exit(harness.print_report(check_tests(arguments), arguments.verbose))
