"""Compiles kernels as it runs, through Triton, CuPy and a PyTorch extension."""

import importlib
import sys
from pathlib import Path
from typing import Any

torch: Any = importlib.import_module("torch")
triton: Any = importlib.import_module("triton")
tl: Any = importlib.import_module("triton.language")


# Triton would take a bare name in an annotation for a global variable of the kernel.
def product(a: "Any", b: "Any", c: "Any", depth: "Any") -> None:  # noqa: ANN401
    rows = tl.arange(0, 64)[:, None]
    columns = tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for k in range(0, depth, 64):
        total += tl.dot(tl.load(a + rows * depth + k + columns), tl.load(b + (k + rows) * 64 + columns))
    tl.store(c + rows * 64 + columns, total)


def use_triton() -> None:
    a = torch.randint(0, 3, (64, 1024)).half()
    b = torch.randint(0, 3, (1024, 64)).half()
    c = torch.empty((64, 64), device="cuda")
    triton.jit(product)[(1,)](a.cuda(), b.cuda(), c, 1024)
    assert torch.equal(c.cpu(), a.float() @ b.float())


def use_extension() -> None:
    extensions: Any = importlib.import_module("torch.utils.cpp_extension")
    source = Path(__file__).with_name("extension.cu")
    library = extensions.load("half_mask", [str(source)], is_python_module=False)
    assert importlib.import_module("ctypes").CDLL(library).launch_half_mask() == 0


def use_cupy() -> None:
    cupy: Any = importlib.import_module("cupy")
    source = """extern "C" __global__ void reverse(int* data) {
      __shared__ int slots[128];
      slots[threadIdx.x] = data[threadIdx.x];
      data[threadIdx.x] = slots[127 - threadIdx.x];
    }"""
    data = cupy.arange(128, dtype=cupy.int32)
    assert int(data.sum()) == 127 * 64
    cupy.RawKernel(source, "reverse")((1,), (128,), (data,))
    cupy.cuda.Device().synchronize()


if __name__ == "__main__":
    {"triton": use_triton, "cupy": use_cupy, "extension": use_extension}[sys.argv[1]]()
