"""Shared code of the conformance scripts: argument parsing, running glassnet, comparing outputs and reporting."""

import argparse
import collections
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MXNET_DTYPES = ["float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"]  # in the order of their codes


class Result(NamedTuple):
    name: str
    status: Literal["passed", "rejected", "unsupported", "failed"]
    detail: str = ""


class GlassnetError(Exception):
    """glassnet exited with an error message."""


def create_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--glassnet", type=Path, default=Path(__file__).parent.parent / "bin/glassnet")
    parser.add_argument("--only", default="", help="a regular expression that selects cases by name")
    parser.add_argument("--verbose", action="store_true", help="list the rejected cases too")
    return parser


def run_glassnet(program: Path, *arguments: object) -> None:
    process = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, check=False)
    if "goroutine " in process.stderr or "internal error" in process.stderr:
        raise RuntimeError(f"glassnet crashed: {process.stderr}")
    if process.returncode:
        raise GlassnetError(" ".join(process.stderr.split()))


def save_inputs(directory: Path, inputs: dict[str, Array]) -> list[str]:
    """Writes each input to a file, and returns the flags that name the files."""
    flags = []
    for index, (name, values) in enumerate(inputs.items()):
        np.save(directory / f"input{index}.npy", values)
        flags.append(f"--input={name}={directory}/input{index}.npy")
    return flags


def load_outputs(path: Path) -> list[Array]:
    with np.load(path) as arrays:
        return [arrays[f"out:{index}"] for index in range(sum(name.startswith("out:") for name in arrays))]


def describe_mismatch(actual: Array, expected: Array, rtol: float, atol: float) -> str:
    """Returns "" if the arrays agree. Integers must be equal."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{actual.shape}, expected {expected.dtype}{expected.shape}"
    equal = actual == expected
    if expected.dtype.kind == "f":
        equal = np.isclose(actual.astype(float), expected.astype(float), rtol, atol, equal_nan=True)
    indices = np.flatnonzero(~equal)
    if indices.size == 0:
        return ""
    return f"at {indices[:4]}: {actual.ravel()[indices[:4]]}, expected {expected.ravel()[indices[:4]]}"


def describe_layer_mismatch(actual: Sequence[Array], expected: Sequence[Array]) -> str:
    """Compares outputs that are sums of many terms, whose error is proportional to the largest magnitude."""
    if len(actual) != len(expected):
        return f"{len(actual)} outputs, expected {len(expected)}"
    for index, (values, reference) in enumerate(zip(actual, expected)):
        rtol = 1e-2 if reference.dtype == np.float16 else 1e-3
        magnitude = np.abs(reference[np.isfinite(reference)].astype(float)).max(initial=0)
        if mismatch := describe_mismatch(values, reference, rtol, 1e-6 + rtol / 10 * magnitude):
            return f"output {index} {mismatch}"
    return ""


def print_report(results: Iterable[Result], verbose: bool) -> int:
    """Prints the failures and the totals, and returns the exit status."""
    counts: collections.Counter[str] = collections.Counter()
    for result in results:
        counts[result.status] += 1
        if result.status == "failed" or verbose and result.status != "passed":
            print(f"{result.status} {result.name}: {result.detail}", flush=True)
    print(", ".join(f"{count} {status}" for status, count in sorted(counts.items())))
    return int(counts["failed"] > 0 or counts["passed"] == 0)
