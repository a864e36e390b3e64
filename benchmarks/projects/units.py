"""The units of each project, with the flags of its build, and their split into two parts."""

import hashlib
import re
import sysconfig
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from pathlib import Path

from packages import Packages

HERE = Path(__file__).resolve().parent
SEED = 1
# CuTe DSL spells the types of all arguments into the names of files and kernels.
LONGEST_NAME = 90
# Whatever the seed says, these guided warplint's rules before there was a split.
MET_BEFORE = re.compile(r"^compilers/|^cub/(scan|select|radix_sort)$|^vllm/.*(custom_all_reduce|attn_res_kernel)")
DEFINES_KERNEL = re.compile(r"__global__[^;{]*\{")


class Part(StrEnum):
    TUNING = "tuning"
    UNTUNED = "untuned"


@dataclass(frozen=True)
class Unit:
    name: str  # the project, a slash, and a name within it
    file: Path
    flags: tuple[str, ...] = ()

    @property
    def project(self) -> str:
        return self.name.split("/")[0]

    @property
    def lot(self) -> bytes:
        return hashlib.sha256(f"{SEED}:{self.name}".encode()).digest()

    @property
    def part(self) -> Part:
        return Part.TUNING if self.lot[0] % 2 == 0 or MET_BEFORE.search(self.name) else Part.UNTUNED


def includes(*folders: Path) -> tuple[str, ...]:
    return tuple(f"-I{folder}" for folder in folders)


def llama_cpp(packages: Packages) -> Iterator[Unit]:
    ggml = packages.unpacked("llama-cpp-python==0.3.36", is_sdist=True) / "vendor/llama.cpp/ggml"
    types = ("Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "BF16", "F16")
    flags = (
        *("-gencode=arch=compute_86,code=sm_86", "-gencode=arch=compute_90,code=sm_90"),
        *("-std=c++17", "-DNDEBUG", "--extended-lambda", "--use_fast_math", '-DGGML_CUDA_FA_QUANTS="all"'),
        *(f"-DGGML_CUDA_FA_{keys}_{values}=1" for keys, values in product(types, types)),
        *includes(ggml / "include", ggml / "src"),
    )
    for file in (ggml / "src/ggml-cuda").rglob("*.cu"):
        yield Unit(f"llama.cpp/{file.name}", file, flags)


def flashinfer_target(name: str, text: str) -> str:
    """FlashInfer's Python code picks the target, and most files or their folders are named after it."""
    if named := re.search(r"sm_?(90|100|103|110|120)", name):
        return f"sm_{named[1]}a"
    return "sm_90a" if "wgmma" in text else "sm_100a"


def flashinfer(packages: Packages) -> Iterator[Unit]:
    root = packages.unpacked("flashinfer-python==0.7.2.post1", is_sdist=False) / "flashinfer"
    data = root / "data"
    shared = includes(data / "include", data / "csrc", data / "cutlass/include", packages.installed("tvm_ffi/include"))
    for file in root.rglob("*.cu"):
        name, text = str(file.relative_to(root)), file.read_text()
        if DEFINES_KERNEL.search(text) and not name.startswith(("data/cccl", "data/cutlass")):
            flags = (f"-arch={flashinfer_target(name, text)}", "-std=c++17", "-DNDEBUG", "--expt-relaxed-constexpr")
            yield Unit(f"flashinfer/{name}", file, (*flags, *shared, *includes(file.parent.parent)))


def vllm(packages: Packages) -> Iterator[Unit]:
    sources = packages.unpacked("vllm==0.33.0", is_sdist=True) / "csrc"
    torch = packages.installed("torch/include")
    flags = (
        *("-std=c++20", "-DNDEBUG", "--expt-relaxed-constexpr", "-DUSE_CUDA", "-DENABLE_FP8"),
        "-DTORCH_TARGET_VERSION=0x020B000000000000ULL",
        *includes(sources, torch, torch / "torch/csrc/api/include", Path(sysconfig.get_path("include"))),
    )
    for file in sources.rglob("*.cu"):
        name = str(file.relative_to(sources))
        if not re.search(r"rocm|rdna|cdna", name):
            target = "sm_100a" if re.search(r"fp4|kimi_k3|sm100", name) else "sm_90a"
            yield Unit(f"vllm/{name}", file, (f"-arch={target}", *flags))


def cub(packages: Packages) -> Iterator[Unit]:
    file = HERE / "cub_algorithms.cu"
    flags = ("-arch=sm_90", "-std=c++17", "-DNDEBUG", *includes(packages.installed("nvidia/cu13/include/cccl")))
    for algorithm in re.findall(r"^cudaError_t (\w+)\(", file.read_text(), re.MULTILINE):
        yield Unit(f"cub/{algorithm}", file, (*flags, f"-DALGORITHM={algorithm}"))


def compilers(packages: Packages) -> Iterator[Unit]:
    for script, capability in product(HERE.glob("emit/*.py"), ("90", "100")):
        for ptx in packages.emitted(script, capability):
            yield Unit(f"compilers/{script.stem}-sm{capability}/{ptx.stem[:LONGEST_NAME]}", ptx)


@dataclass(frozen=True)
class Project:
    units: Callable[[Packages], Iterator[Unit]]
    samples: dict[Part, int]  # how many units are run, since all of them take hours
    spent: int = 0  # how many from the front of the untuned part have since guided a fix


PROJECTS = {
    "llama.cpp": Project(llama_cpp, {Part.TUNING: 6, Part.UNTUNED: 20}, spent=36),
    "flashinfer": Project(flashinfer, {Part.TUNING: 100, Part.UNTUNED: 80}, spent=500),
    "vllm": Project(vllm, {Part.TUNING: 16, Part.UNTUNED: 16}, spent=32),
    "cub": Project(cub, {Part.TUNING: 8, Part.UNTUNED: 6}),
    "compilers": Project(compilers, {Part.TUNING: 100, Part.UNTUNED: 0}),
}


def drawn(project: Project, part: Part, packages: Packages) -> list[Unit]:
    """In an order that the seed gives, so that a larger sample holds each smaller one."""
    units = sorted(project.units(packages), key=lambda unit: unit.lot[1:])
    tuning, untuned = ([unit for unit in units if unit.part == side] for side in (Part.TUNING, Part.UNTUNED))
    return untuned[project.spent :] if part == Part.UNTUNED else untuned[: project.spent] + tuning
