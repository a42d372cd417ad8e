"""Writes ONNX models of one node for to_mxnet.py, with the attributes, ranks and dtypes that ONNX's node tests lack."""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from harness import MXNET_DTYPES, Array

INT64_MAX = np.iinfo(np.int64).max


class Call(NamedTuple):
    op: str
    inputs: list[Array]
    constants: list[Any] = []  # the inputs that follow, as initializers
    attributes: dict[str, Any] = {}


def draw_values(dtype: str, *shape: int) -> Array:
    values = np.random.default_rng(sum(shape)).uniform(-3, 3, shape)
    return (values if "float" in dtype else values.astype(int)).astype(dtype)


def list_window_calls() -> Iterator[Call]:
    for rank, stride, (before, after) in itertools.product([1, 2, 3], [1, 2], [(0, 1), (1, 0), (2, 0), (1, 2), (1, 1)]):
        x = draw_values("float32", 2, 2, *[7, 6, 5][:rank])
        window = {"kernel_shape": [3] * rank, "strides": [stride] * rank, "pads": [before] * rank + [after] * rank}
        for ceil_mode in 0, 1:
            yield Call("MaxPool", [x], [], window | {"ceil_mode": ceil_mode})
            for counts_padding in 0, 1:
                yield Call("AveragePool", [x], [], window | {"ceil_mode": ceil_mode, "count_include_pad": counts_padding})
        weights = [draw_values("float32", 2, 2, *[3] * rank), draw_values("float32", 2)]
        for op, dilation in itertools.product(["Conv", "ConvTranspose"], [1, 2]):
            yield Call(op, [x], weights, window | {"dilations": [dilation] * rank})


def list_dtype_calls(dtype: str) -> Iterator[Call]:
    x, image = draw_values(dtype, 3, 5), draw_values(dtype, 2, 4, 4, 6)
    deep = draw_values(dtype, 2, 3, 2, 3, 2, 3, 2)
    for mode in "constant", "edge", "reflect":
        yield Call("Pad", [x], [[1, 3, 2, 0]], {"mode": mode})
        yield Call("Pad", [image], [[0, 0, 1, 3, 0, 0, 2, 0]], {"mode": mode})
    for begin, end, step in (1, INT64_MAX, 1), (-1, -INT64_MAX, -1), (INT64_MAX, 0, -2), (-9, 9, 2), (0, 9, INT64_MAX):
        yield Call("Slice", [deep], [[begin], [end], [3], [step]])
    yield Call("Transpose", [deep], [], {"perm": [6, 0, 5, 2, 1, 4, 3]})
    yield Call("Tile", [image], [[2, 1, 3, 2]])
    yield Call("Expand", [draw_values(dtype, 2, 1, 2, 1, 2, 1, 2)], [list(deep.shape)])
    yield Call("Gather", [x], [[[-1, 0], [2, 1]]])
    yield Call("Gather", [x], [-2])
    yield Call("Concat", [x, x], [], {"axis": -1})
    yield Call("DepthToSpace", [image], [], {"blocksize": 2})
    yield Call("Where", [draw_values("bool", 5), x, x[::-1]])
    yield Call("Equal", [x, x[::-1]])
    for other in MXNET_DTYPES:
        yield Call("Cast", [np.abs(x)], [], {"to": onnx.helper.np_dtype_to_tensor_dtype(np.dtype(other))})
    if dtype == "bool":
        return
    large = x
    if "int" in dtype:
        large = (np.iinfo(dtype).max - np.arange(15).reshape(3, 5)).astype(dtype) * np.sign(x)
    divisor = np.where(x == 0, 7, x).astype(dtype)[::-1]
    for op in "Add Sub Mul Div Max Min Less".split():
        yield Call(op, [large, divisor])
    yield Call("Add", [deep, draw_values(dtype, 2, 1, 2, 1, 2, 1, 2)])
    yield Call("Mod", [large, divisor], [], {"fmod": 1})
    yield Call("Mod", [large, divisor], [], {"fmod": int("float" in dtype)})
    yield Call("Pow", [(np.abs(x) + 5).astype(dtype), (np.abs(x[::-1]) * 5).astype(dtype)])
    yield Call("Clip", [large], [np.array(1, dtype)])
    yield Call("MatMul", [x, x.T])
    yield Call("MaxPool", [image], [], {"kernel_shape": [2, 2], "auto_pad": "SAME_UPPER"})
    yield Call("TopK", [large], [[2]])
    for op in "Abs Neg Sign Relu ArgMax ArgMin".split():
        yield Call(op, [large])
    for op in "ReduceSum ReduceMean ReduceMax ReduceMin ReduceL1 ReduceL2 ReduceSumSquare".split():
        yield Call(op, [deep], [[1, 3, 5]])
    for op in "ReduceSum ReduceMax ReduceMin".split():
        yield Call(op, [large], [[1]])
    yield Call("ReduceProd", [x], [[1]])
    if "float" in dtype:
        for op in "Softmax LogSoftmax Softplus Gelu Elu Erf HardSigmoid Tanh GlobalAveragePool".split():
            yield Call(op, [image])
        limits = np.finfo(dtype)
        for scalar in limits.max, limits.min, limits.smallest_normal, limits.smallest_subnormal, np.inf, -np.inf, np.nan:
            constant = np.array(scalar, dtype)
            yield Call("Mul", [x], [constant])
            yield Call("Pad", [image], [[0, 0, 1, 1, 0, 0, 1, 1], constant])
            yield Call("Pad", [x], [[0, 1, 0, 1], constant])
            if not np.isnan(scalar):
                yield Call("Clip", [x], [constant])


def save_call(call: Call, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    inputs = []
    for index, values in enumerate(call.inputs):
        np.save(directory / f"x{index}.npy", np.ascontiguousarray(values))
        element_type = onnx.helper.np_dtype_to_tensor_dtype(values.dtype)
        inputs.append(onnx.helper.make_tensor_value_info(f"x{index}", element_type, values.shape))
    constants = [onnx.numpy_helper.from_array(np.asarray(values), f"c{index}") for index, values in enumerate(call.constants)]
    names = ["y", "indices"] if call.op == "TopK" else ["y"]
    node = onnx.helper.make_node(call.op, [value.name for value in [*inputs, *constants]], names, **call.attributes)
    graph = onnx.helper.make_graph([node], call.op, inputs, [onnx.ValueInfoProto(name=name) for name in names], constants)
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 21)])
    onnx.save(onnx.shape_inference.infer_shapes(model), directory / "model.onnx")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    output_directory = parser.parse_args().output_directory
    for number, call in enumerate(itertools.chain(list_window_calls(), *map(list_dtype_calls, MXNET_DTYPES))):
        save_call(call, output_directory / f"{call.op}_{call.inputs[-1].dtype}_{number}")
