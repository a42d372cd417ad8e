"""Writes extremes.jsonl.gz: NumPy's results for operators at the extreme values of each dtype.

Run it from this directory. It needs only NumPy.
"""
import base64
import gzip
import json
import math
import warnings

import numpy as np

warnings.simplefilter("ignore")
FLOATS = ["float16", "float32", "float64"]
INTEGERS = ["uint8", "int8", "uint16", "int16", "int32", "int64"]
random = np.random.default_rng(0)
records = []


def encode_array(array):
    array = np.asarray(array)
    return {"dtype": array.dtype.name, "shape": array.shape or [1], "data": base64.b64encode(array.tobytes()).decode()}


def add_case(call, inputs, expected, rounded=False, signed_zero=True):
    """rounded allows a rounding error in finite results. signed_zero requires the sign of zero to match."""
    records.append({"call": call, "inputs": [encode_array(x) for x in inputs], "expected": encode_array(expected),
                    "rounded": rounded, "signedZero": signed_zero})


def get_extremes(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype in FLOATS:
        info = np.finfo(dtype)
        return np.array([np.nan, np.inf, -np.inf, info.max, info.min, info.tiny, -0.0, 0, 1, -1, 0.1, -2.5, 3], dtype)
    info = np.iinfo(dtype)
    values = [info.min, info.min + 1, info.max - 1, info.max, 2**53, 2**53 + 1, -2**53 - 1, 2**24 + 1, 0, 1, -1, 2, 7]
    return np.array(sorted({x for x in values if info.min <= x <= info.max}), dtype)


def sample(dtype, *shape):
    return random.choice(get_extremes(dtype), shape)


def make_pairs(lhs_dtype, rhs_dtype):
    return [grid.ravel() for grid in np.meshgrid(get_extremes(lhs_dtype), get_extremes(rhs_dtype))]


def apply_exactly(function, dtype, *arrays):
    """Applies function to Python integers, and wraps the results to dtype."""
    results = np.frompyfunc(function, len(arrays), 1)(*(np.asarray(x).astype(object) for x in arrays))
    return np.array(np.asarray(results, object) % 2**64, np.uint64).astype(dtype)


def truncate_quotient(a, b):
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def divide(a, b):
    """MXNet's integer division truncates."""
    return a / b if a.dtype.kind == "f" else apply_exactly(truncate_quotient, a.dtype, a, b)


def modulo(a, b):
    """MXNet's remainder of a number by 0 is 0."""
    return np.where((b == 0) & (a == a), 0, np.mod(a, b)).astype(a.dtype)


def add_elementwise(dtype):
    x, (lhs, rhs) = get_extremes(dtype), make_pairs(dtype, dtype)
    for name, scalar_name, function in [
        ("add", "plus", np.add), ("sub", "minus", np.subtract), ("mul", "mul", np.multiply), ("div", "div", divide),
        ("mod", "mod", modulo), ("maximum", "", np.maximum), ("minimum", "", np.minimum), ("equal", "", np.equal),
        ("not_equal", "", np.not_equal), ("greater", "", np.greater), ("greater_equal", "", np.greater_equal),
        ("lesser", "", np.less), ("lesser_equal", "", np.less_equal), ("logical_and", "", np.logical_and),
        ("logical_or", "", np.logical_or), ("logical_xor", "", np.logical_xor),
    ]:
        signed_zero = name not in ("maximum", "minimum")
        add_case(f"broadcast_{name}", [lhs, rhs], function(lhs, rhs).astype(dtype), signed_zero=signed_zero)
        for scalar in x:
            add_case(f"_{scalar_name or name}_scalar scalar={scalar.item()}", [x], function(x, scalar).astype(dtype),
                     signed_zero=signed_zero)
    add_case("add_n", [lhs, rhs], lhs + rhs)
    add_case("where", [lhs, lhs, rhs], np.where(lhs, lhs, rhs))
    add_case(f"clip a_min={x[-1]} a_max={x[-1]}", [x], np.clip(x, x[-1], x[-1]))
    add_case("clip a_min=-inf a_max=inf", [x], x)
    add_case("relu", [x], np.maximum(x, 0), signed_zero=False)
    for name in ["abs", "negative", "square", "sign", "logical_not"]:
        add_case(name, [x], getattr(np, name)(x).astype(dtype))
    for name in ["ceil", "floor", "trunc", "fix"]:
        add_case(name, [x], getattr(np, name)(x) if dtype in FLOATS else x)


def add_float_functions(dtype):
    x, (lhs, rhs) = get_extremes(dtype), make_pairs(dtype, dtype)
    erf = np.vectorize(math.erf)
    functions = {name: getattr(np, name) for name in """sqrt cbrt reciprocal exp expm1 log log2 log10 log1p arcsin arccos
        arctan sinh cosh tanh arcsinh arccosh arctanh degrees radians""".split()}
    functions |= {
        "erf": erf, "rsqrt": lambda x: 1 / np.sqrt(x), "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
        "softsign": lambda x: x / (1 + abs(x)), "hard_sigmoid": lambda x: np.clip(0.2 * x + 0.5, 0, 1),
        "smooth_l1": lambda x: np.where(abs(x) > 1, abs(x) - 0.5, x * x / 2),
        "Activation act_type=softrelu": lambda x: np.logaddexp(0, x),
        "LeakyReLU": lambda x: np.where(x > 0, x, x / 4),
        "LeakyReLU act_type=elu": lambda x: np.where(x > 0, x, np.expm1(x) / 4),
        "LeakyReLU act_type=gelu": lambda x: x * ((1 + erf(x / 2**0.5)) / 2),
        "_power_scalar scalar=3": lambda x: x**3, "_power_scalar scalar=-1.5": lambda x: np.power(x, -1.5),
    }
    for call, function in functions.items():
        add_case(call, [x], function(x.astype("float64")).astype(dtype), rounded=True, signed_zero=False)
    for name in ["power", "hypot"]:
        add_case(f"broadcast_{name}", [lhs, rhs], getattr(np, name)(lhs, rhs, dtype="float64").astype(dtype), rounded=True)
    add_case("_equal_scalar scalar=0.1", [x], (x == x.dtype.type(0.1)).astype(dtype))
    rows = np.array([[1, np.nan, 2], [-np.inf, 0, 1], [np.finfo(dtype).max, 0, 0]], dtype)
    shifted = rows.astype("float64") - rows.max(1, keepdims=True)
    logarithms = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
    add_case("log_softmax", [rows], logarithms.astype(dtype), rounded=True, signed_zero=False)
    add_case("softmax", [rows], np.exp(logarithms).astype(dtype), rounded=True)


def add_reductions(dtype):
    pairs = np.stack(make_pairs(dtype, dtype), 1)
    for axis, data in [(1, pairs), (0, pairs.T), (1, sample(dtype, 3, 37))]:
        for name in ["max", "min"] + (["sum", "prod", "nansum", "nanprod"] if 2 in data.shape else []):
            add_case(f"{name} axis={axis}", [data], getattr(np, name)(data, axis).astype(dtype), signed_zero=False)
        for name in ["argmax", "argmin"]:
            add_case(f"_npi_{name} axis={axis}", [data], getattr(np, name)(data, axis))
            add_case(f"{name} axis={axis}", [data], getattr(np, name)(data, axis).astype(dtype))
        order = np.argsort(data, axis, kind="stable")
        add_case(f"sort axis={axis}", [data], np.take_along_axis(data, order, axis))
        add_case(f"argsort axis={axis}", [data], order.astype("float32"))
        add_case(f"topk axis={axis} k=2 is_ascend=True", [data], order.take([0, 1], axis).astype("float32"))
    add_case("norm ord=1 axis=1", [pairs], abs(pairs).sum(1).astype(dtype))
    add_case("_cumulate axis=1", [pairs], pairs.cumsum(1).astype(dtype), signed_zero=False)
    add_case("_npi_sum axis=1 dtype=float64", [pairs], pairs.sum(1, dtype="float64"), signed_zero=False)
    image = sample(dtype, 2, 19, 4, 2)
    add_case("Pooling kernel=(2,2) stride=(2,2)", [image], image.reshape(2, 19, 2, 1, 4).max(4), signed_zero=False)
    add_case("Pooling global_pool=True", [image], image.max((2, 3), keepdims=True), signed_zero=False)


def add_fills(dtype):
    x, lengths = sample(dtype, 2, 2), np.array([1, 2])
    for scalar in get_extremes(dtype):
        text, mask = scalar.item(), np.array([[False, False], [True, False]])
        add_case(f"_full shape=(2,) value={text} dtype={dtype}", [], np.full(2, scalar))
        add_case(f"_npi_full_like fill_value={text}", [x], np.full_like(x, scalar))
        add_case(f"Pad mode=constant pad_width=(1,1,1,1) constant_value={text}", [x], np.pad(x, 1, constant_values=scalar))
        add_case(f"one_hot depth=3 on_value={text} off_value=1 dtype={dtype}", [lengths],
                 np.where(np.eye(3)[lengths], scalar, x.dtype.type(1)))
        masked = np.where(mask, scalar, x)
        add_case(f"SequenceMask use_sequence_length=True value={text}", [x, lengths], masked)
        add_case(f"_slice_assign_scalar begin=(1,0) end=(2,1) scalar={text}", [x], masked)
        add_case(f"_npi_where_lscalar scalar={text}", [mask, x], masked)


def add_integer_operators(dtype):
    info, x = np.iinfo(dtype), get_extremes(dtype)
    a, b, bias = sample(dtype, 2, 3, 4), sample(dtype, 2, 4, 5), sample(dtype, 5)
    add_case("dot", [a, b[0]], a @ b[0])
    add_case("dot transpose_a=True transpose_b=True", [a[0].T, b[0].T], a[0] @ b[0])
    add_case("batch_dot transpose_a=True", [a.swapaxes(1, 2), b], a @ b)
    add_case("_npi_matmul", [a[:1], b], a[:1] @ b)
    add_case(f"linalg_gemm2 alpha={info.max}", [a, b], a @ b * x[-1])
    add_case("FullyConnected num_hidden=5", [a[0], b[0].T, bias], a[0] @ b[0] + bias)
    image, weight = sample(dtype, 2, 4, 3, 5), sample(dtype, 4, 2, 2, 3)
    padded = np.pad(image, [(0, 0), (0, 0), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 3), (2, 3))[:, :, :, ::2]
    convolved = np.einsum("ngchwij,gocij->ngohw", windows.reshape(2, 2, 2, 4, 2, 2, 3), weight.reshape(2, 2, 2, 2, 3))
    add_case("Convolution kernel=(2,3) stride=(1,2) pad=(1,0) num_filter=4 num_group=2", [image, weight, bias[:4]],
             convolved.reshape(2, 4, 4, 2) + bias[:4, None, None])
    add_case("Deconvolution kernel=(2,3) stride=(2,3) num_filter=2", [image, weight],
             np.einsum("nchw,coij->nohiwj", image, weight).reshape(2, 2, 6, 15))
    add_case("Pooling kernel=(2,3) stride=(1,2) pad=(1,0) pool_type=sum", [image], windows.sum((4, 5), dtype))
    add_case("LeakyReLU act_type=prelu", [image, bias[:4]], np.where(image > 0, image, image * bias[:4, None, None]))
    rows = sample(dtype, 40, 3)
    add_case("mean axis=1", [rows], apply_exactly(truncate_quotient, dtype, rows.astype(object).sum(1), 3))
    add_case("max axis=1", [rows[:2, :0]], np.full(2, info.min, dtype))
    add_case("min axis=1", [rows[:2, :0]], np.full(2, info.max, dtype))
    add_case("_power_scalar scalar=5", [x], x**5)
    add_case(f"clip a_min={info.min + 1} a_max={info.max - 1}", [x], np.clip(x, info.min + 1, info.max - 1))
    for start, stop, step in [(info.max - 5, info.max, 2), (info.min + 3, info.min, -1), (info.min, info.max, info.max)]:
        add_case(f"_arange start={start} stop={stop} step={step} dtype={dtype}", [], np.array(range(start, stop, step), dtype))
    add_case(f"_random_randint low={info.max - 1} high={info.max} shape=(2,) dtype={dtype}", [], np.full(2, info.max - 1, dtype))
    add_case(f"_npi_equal_scalar scalar={info.max}", [x], x == info.max)
    add_case("_npi_less_scalar scalar=1.5", [x], x < 1.5)
    lhs, rhs = make_pairs(dtype, dtype)
    for name in ["and", "or", "xor"]:
        add_case(f"_bitwise_{name}", [lhs, rhs], getattr(np, f"bitwise_{name}")(lhs, rhs))


def add_mixed_dtypes():
    for lhs_dtype in ["bool"] + INTEGERS:
        for rhs_dtype in ["bool", "uint8", "int64", "float32"]:
            lhs, rhs = make_pairs(lhs_dtype, rhs_dtype)
            for name in ["equal", "less"]:
                add_case(f"_npi_{name}", [lhs, rhs], getattr(np, name)(lhs, rhs))
            if rhs_dtype != "uint8":
                add_case("_npi_add", [lhs, rhs], (lhs + rhs).astype("float32") if rhs_dtype == "float32" else lhs + rhs)
    for source in ["bool"] + INTEGERS + FLOATS:
        for target in ["bool"] + FLOATS + ([] if source in FLOATS else INTEGERS):
            add_case(f"Cast dtype={target}", [get_extremes(source)], get_extremes(source).astype(target))
    near_ties = np.array([1 + 2**-11 + 2**-40, 1 + 3 * 2**-11 - 2**-40, 65520 - 2**-20, 2**-25 + 2**-60])
    add_case("Cast dtype=float16", [near_ties], near_ties.astype("float16"))
    add_case("_npi_mean", [np.array([2**24 + 1, -2**24], "int32")], np.float32(0.5))


for each_dtype in FLOATS + INTEGERS:
    add_elementwise(each_dtype)
    add_reductions(each_dtype)
    add_fills(each_dtype)
    (add_float_functions if each_dtype in FLOATS else add_integer_operators)(each_dtype)
add_mixed_dtypes()
with open("extremes.jsonl.gz", "wb") as file:
    file.write(gzip.compress("".join(json.dumps(record) + "\n" for record in records).encode(), mtime=0))
