"""Runs converted models in MXNet. It needs only MXNet and NumPy, and the Python 3.10 that MXNet 1.9.1 supports.

Each line of standard input names a directory with model-symbol.json and inputs.npz. The runner writes actual.npz
there, and prints one line: empty, or MXNet's error.
"""

import sys
from pathlib import Path

import mxnet as mx
import numpy as np


def run_model(directory: Path) -> None:
    symbol = mx.sym.load(str(directory / "model-symbol.json"))
    arrays = {name: mx.nd.array(np.atleast_1d(x), dtype=x.dtype) for name, x in np.load(directory / "inputs.npz").items()}
    if (params := directory / "model-0000.params").exists():
        arrays |= {name[len("arg:") :]: array for name, array in mx.nd.load(str(params)).items()}
    executor = symbol.bind(
        mx.cpu(),
        [arrays[name] for name in symbol.list_arguments()],
        aux_states=[arrays[name] for name in symbol.list_auxiliary_states()],
        grad_req="null",
    )
    outputs = {f"out:{index}": output.asnumpy() for index, output in enumerate(executor.forward())}
    np.savez(directory / "actual.npz", **outputs)


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            run_model(Path(line.rstrip("\n")))
            print(flush=True)
        except Exception as error:  # MXNet raises several builtin types
            print(" ".join(repr(error).split())[-300:], flush=True)
