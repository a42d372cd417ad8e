"""Exports each operator in each dtype, checks the file with onnx.checker, and compares ONNX Runtime's outputs with glassnet's."""

import argparse
import gzip
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import harness
import numpy as np
import onnx
import onnxruntime
from harness import MXNET_DTYPES, Array, GlassnetError, Result

ROOT = Path(__file__).parent.parent
DTYPES = [*MXNET_DTYPES, "int16", "uint16"]

UNARY = """abs sign square relu sigmoid softsign tanh sqrt rsqrt cbrt rcbrt reciprocal exp expm1 log log2 log10 log1p sin
    cos tan arcsin arccos arctan sinh cosh arcsinh arccosh arctanh degrees radians erf erfinv gamma gammaln logical_not
    round rint ceil floor trunc fix negative _npi_absolute _npi_sqrt _npi_log1p _npi_cbrt _npi_square _npi_rint
    _npi_logical_not _npx_relu _npx_sigmoid _contrib_div_sqrt_dim""".split()
UNARY += [f"Activation act_type={kind}" for kind in "relu sigmoid softrelu softsign tanh log_sigmoid mish".split()]
UNARY += [f"LeakyReLU act_type={kind} slope=0.3" for kind in "leaky elu selu gelu gelu_tanh rrelu".split()]
UNARY += ["clip a_min=-1.5 a_max=300", "hard_sigmoid alpha=0.3", "smooth_l1 scalar=0.7"]
PREDICATES = "equal not_equal greater greater_equal lesser lesser_equal logical_and logical_or logical_xor".split()
SCALAR_STEMS = [*"plus minus rminus mul div rdiv power rpower mod rmod maximum minimum hypot".split(), *PREDICATES]
SCALAR_STEMS += "scatter_plus npi_add npi_rsubtract npi_true_divide npi_power npi_mod npi_less npi_equal".split()
SCALAR = [f"_{stem}_scalar scalar={scalar}" for stem in SCALAR_STEMS for scalar in (0, 0.5, -1, 3, 300)]
BINARY = [f"broadcast_{stem}" for stem in [*"add sub mul div power mod maximum minimum hypot".split(), *PREDICATES]]
NUMPY_BINARY = [f"_npi_{stem}" for stem in "add multiply true_divide power mod maximum less equal logical_xor".split()]
REDUCTIONS = [f"{name} axis=1" for name in "sum mean prod max min".split()]

# ONNX Runtime computes these with a small absolute error, not a small relative one.
ABSOLUTE_ERROR = re.compile("sigmoid|tanh$|elu|mish|gammaln|^(sin|cos|tan)$")


class Case(NamedTuple):
    name: str
    symbol: dict[str, Any]
    inputs: dict[str, Array]
    calls: list[str] | None = None  # of an elementwise case, which has an output for each


def build_symbol(calls: list[str], inputs: dict[str, Array]) -> dict[str, Any]:
    """Returns a graph that applies each call, such as "clip a_min=0 a_max=1", to all the inputs."""
    nodes: list[dict[str, Any]] = [
        {"op": "null", "name": name, "attrs": {"__dtype__": str(DTYPES.index(x.dtype.name)), "__input__": "1"}, "inputs": []}
        for name, x in inputs.items()
    ]
    operands = [[index, 0, 0] for index in range(len(inputs))]
    for index, (op, *attrs) in enumerate(map(str.split, calls)):
        nodes.append({"op": op, "name": f"op{index}", "attrs": dict(a.split("=") for a in attrs), "inputs": operands})
    heads = [[index, 0, 0] for index in range(len(inputs), len(nodes))]
    return {"nodes": nodes, "arg_nodes": list(range(len(inputs))), "heads": heads, "attrs": {"mxnet_version": ["int", 10901]}}


def list_edge_values(dtype: str) -> Array:
    if dtype == "bool":
        return np.array([False, True])
    if np.dtype(dtype).kind != "f":
        limits = np.iinfo(dtype)
        values = [0, 1, 2, 3, 5, 6, 8, 12, 27, 100, 1000, 2**24 + 1, 2**29, 2**53 + 1, limits.max - 1, limits.max]
        return np.array([x for x in sorted({limits.min, *values, *(-x for x in values)}) if limits.min <= x <= limits.max], dtype)
    info = np.finfo(dtype)
    below_half, below_one = 0.5 - float(info.eps) / 4, 1 - float(info.eps) / 2
    magnitudes = [0, 1e-20, 1e-8, 1e-4, 0.3, below_half, 0.5, 0.9, below_one, 1, 1.5, 2, 2.5, 3, 5.5, 8, 20, 88, 100.5, 1000]
    magnitudes += [1 / float(info.eps) + 1, 1e20, float(info.max), np.inf]
    magnitudes = [x for x in magnitudes if x == 0 or x >= float(info.smallest_subnormal)]
    return np.array([np.nan, *magnitudes, *(-x for x in magnitudes[1:])]).astype(dtype)


def create_elementwise_case(name: str, calls: list[str], *operands: Array) -> Case:
    inputs = {f"x{index}": values for index, values in enumerate(operands)}
    return Case(name, build_symbol(calls, inputs), inputs, calls)


def list_elementwise_cases() -> Iterator[Case]:
    for dtype in DTYPES:
        values = list_edge_values(dtype)
        lhs, rhs = (grid.ravel() for grid in np.meshgrid(values, values))
        yield create_elementwise_case(f"unary/{dtype}", UNARY, values)
        yield create_elementwise_case(f"scalar/{dtype}", SCALAR, values)
        yield create_elementwise_case(f"binary/{dtype}", [*BINARY, "add_n", "_scatter_elemwise_div"], lhs, rhs)
        yield create_elementwise_case(f"reduce/{dtype}", REDUCTIONS, np.stack([lhs, rhs], axis=1))
        for other in DTYPES:
            lhs, rhs = (grid.ravel() for grid in np.meshgrid(values, list_edge_values(other)))
            yield create_elementwise_case(f"numpy/{dtype},{other}", NUMPY_BINARY, lhs, rhs)
        representable = np.array([0, 0.4, 0.5, 1, 1.5, 2.5, 127]).astype(dtype)
        yield create_elementwise_case(f"cast/{dtype}", [f"Cast dtype={other}" for other in DTYPES], representable)


def list_layer_cases() -> Iterator[Case]:
    for line in (ROOT / "core/workload/testdata/exported_calls.txt").read_text().splitlines():
        call, shapes = line.split(" : ")
        for dtype in DTYPES:
            generator, inputs = np.random.default_rng(0), {}
            for index, shape in enumerate(shapes.split()):
                values = generator.uniform(-2, 2, [int(size) for size in shape.split("x")])
                if index > 0 and re.match("gather_nd|SequenceMask|softmax|_contrib_ROIAlign", call):  # indices
                    values = np.abs(values) / 2 * (1 + ("ROI" not in call))
                inputs[f"x{index}"] = (values if "float" in dtype else values.astype(int)).astype(dtype)
            yield Case(f"layer/{dtype}/{call}", build_symbol([call], inputs), inputs)


def list_recorded_cases() -> Iterator[Case]:
    with gzip.open(ROOT / "testdata/reference/ops.jsonl.gz", "rt") as lines:
        for row in map(json.loads, lines):
            tensors = row["inputs"] | row["aux"]
            if all(tensor["stype"] == "default" for tensor in tensors.values()):
                inputs = {name: np.array(t["data"], t["dtype"]).reshape(t["shape"]) for name, t in tensors.items()}
                yield Case(f"recorded/{row['name']}", row["symbol"], inputs)


def run_case(glassnet: Path, case: Case, directory: Path) -> tuple[list[Array], list[Array]]:
    """Returns ONNX Runtime's outputs and glassnet's."""
    (directory / "m-symbol.json").write_text(json.dumps(case.symbol))
    flags = [directory / "m-symbol.json", *harness.save_inputs(directory, case.inputs), "--random-weights"]
    harness.run_glassnet(glassnet, "convert", *flags, "--output", directory / "m.onnx")
    onnx.checker.check_model(directory / "m.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(directory / "m.onnx", options)
    harness.run_glassnet(glassnet, "run", *flags, "--output", directory / "expected.npz")
    feeds = {value.name: case.inputs[value.name] for value in session.get_inputs()}
    return session.run(None, feeds), harness.load_outputs(directory / "expected.npz")


def compare_elements(case: Case, call: str, actual: Array, expected: Array) -> Result:
    rtol = {"float16": 2e-3, "float32": 2e-5}.get(expected.dtype.name, 1e-12)
    if "power" in call:
        rtol = max(rtol, 1e-7)  # the error of Go's math.Pow grows with the exponent, which here reaches 2**53
    atol = rtol / 10 if ABSOLUTE_ERROR.search(call) else 0.0
    if expected.dtype.kind == "f":
        atol += float(np.finfo(expected.dtype).smallest_normal)
    mismatch = harness.describe_mismatch(actual, expected, rtol, atol)
    if indices := re.match(r"at \[(.*?)\]", mismatch):
        mismatch += f" for {[x[[int(i) for i in indices[1].split()]].tolist() for x in case.inputs.values()]}"
    return Result(f"{case.name}/{call}", "failed" if mismatch else "passed", mismatch)


def check_case(glassnet: Path, case: Case) -> Iterator[Result]:
    try:
        with tempfile.TemporaryDirectory() as directory:
            actual, expected = run_case(glassnet, case, Path(directory))
    except Exception as error:  # the checker's and ONNX Runtime's errors have no narrower base class
        if case.calls and len(case.calls) > 1:
            for half in case.calls[::2], case.calls[1::2]:
                yield from check_case(glassnet, create_elementwise_case(case.name, half, *case.inputs.values()))
            return
        name, message = "/".join([case.name, *(case.calls or [])]), " ".join(str(error).split())
        if isinstance(error, GlassnetError):
            yield Result(name, "rejected", message)
        elif case.name.startswith("layer/float64") and re.search("NOT_IMPLEMENTED|does not support double", message):
            yield Result(name, "unsupported", message)
        else:
            yield Result(name, "failed", message)
        return
    if case.calls:
        for call, values, reference in zip(case.calls, actual, expected, strict=True):
            yield compare_elements(case, call, values, reference)
    elif "_image_resize" in case.name and expected[0].dtype.kind != "f":  # a tie may round either way
        mismatch = harness.describe_mismatch(actual[0].astype(float), expected[0].astype(float), rtol=0, atol=1)
        yield Result(case.name, "failed" if mismatch else "passed", mismatch)
    else:
        mismatch = harness.describe_layer_mismatch(actual, expected)
        yield Result(case.name, "failed" if mismatch else "passed", mismatch)


def check_cases(options: argparse.Namespace) -> Iterator[Result]:
    for cases in list_elementwise_cases(), list_layer_cases(), list_recorded_cases():
        for case in cases:
            if re.search(options.only, case.name):
                yield from check_case(options.glassnet, case)


if __name__ == "__main__":
    np.seterr(all="ignore")
    arguments = harness.create_parser(__doc__).parse_args()
    sys.exit(harness.print_report(check_cases(arguments), arguments.verbose))
