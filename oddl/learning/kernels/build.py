"""Compile the C sources, once for each instruction set of this machine's architecture.

Installing runs this file, and so does `make`. It imports nothing of the package.
"""

import hashlib
import os
import platform
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).parent
SOURCES = HERE / "c"
# Without -ffp-contract=off, each compiler would choose which roundings to fuse.
FLAGS = "-std=gnu11 -O2 -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd -fPIC"
WARNINGS = "-Wall -Wextra -Wno-missing-field-initializers -Werror"
X86 = {  # the fastest first
    "avx512": "-mavx512f -mavx512vl -mfma -mtune=skylake-avx512 -mprefer-vector-width=512",
    "avx2": "-mavx2 -mfma -mtune=haswell",
}
ARM = {"neon": ""}
TARGETS = {"x86_64": X86, "aarch64": ARM, "arm64": ARM}.get(platform.machine(), {})


def library_path(target: str) -> Path:
    """Named after the sources, so that a library which they have outgrown is never loaded."""
    digest = hashlib.sha256(f"{FLAGS} {TARGETS[target]}".encode())
    for source in sorted(SOURCES.glob("*.[ch]")):
        digest.update(source.read_bytes())
    return HERE / f"{target}-{digest.hexdigest()[:12]}.so"


def compile_library(target: str, path: Path, more_flags: Sequence[str] = ()) -> None:
    compiler = shlex.split(os.environ.get("CC", "cc"))
    flags = [*FLAGS.split(), *TARGETS[target].split(), *more_flags, "-fvisibility=hidden"]
    sources = sorted(SOURCES.glob("*.c"))
    subprocess.run([*compiler, *flags, "-shared", *sources, "-o", path, "-lm"], check=True)


def build() -> list[Path]:
    libraries = {target: library_path(target) for target in TARGETS}
    for outdated in set(HERE.glob("*.so")) - set(libraries.values()):
        outdated.unlink()
    for target, path in libraries.items():
        if not path.exists():
            compile_library(target, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)
    return list(libraries.values())


def check() -> None:
    for target in TARGETS:
        compile_library(target, Path(os.devnull), WARNINGS.split())


if __name__ == "__main__":
    check() if sys.argv[1:] == ["--check"] else build()
