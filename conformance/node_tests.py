"""Locates and reads the node tests that ship with the onnx package."""

import re
from pathlib import Path

import numpy as np
import onnx
from harness import MXNET_DTYPES, Array

DIRECTORY = Path(onnx.__file__).parent / "backend/test/data/node"
DATA_DIRECTORY_NAME = "test_data_set_0"

# The expected outputs of these tests are one library's random draws.
RANDOM_TESTS = re.compile("bernoulli|training_dropout(?!_zero)")

MXNET_ELEMENT_TYPES = {onnx.helper.np_dtype_to_tensor_dtype(np.dtype(name)) for name in MXNET_DTYPES}


def has_mxnet_dtypes(graph: onnx.GraphProto) -> bool:
    """Returns whether every input and output is a tensor of a dtype that MXNet has."""
    return all(value.type.tensor_type.elem_type in MXNET_ELEMENT_TYPES for value in [*graph.input, *graph.output])


def list_input_declarations(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Returns the inputs that are not initializers, in the order of a test's input files."""
    initializer_names = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in initializer_names]


def list_input_paths(data_directory: Path, graph: onnx.GraphProto) -> dict[str, Path]:
    return {value.name: data_directory / f"input_{index}.pb" for index, value in enumerate(list_input_declarations(graph))}


def load_tensor(path: Path) -> Array:
    return onnx.numpy_helper.to_array(onnx.load_tensor(path))


def load_expected_outputs(data_directory: Path, graph: onnx.GraphProto) -> list[Array]:
    return [load_tensor(data_directory / f"output_{index}.pb") for index in range(len(graph.output))]
