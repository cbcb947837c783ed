"""`compile=true`: a recorded graph as machine code, by AOTInductor, cached on disk."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from torch import Tensor, fx

from rlx.errors import UsageError
from rlx.tracing.errors import Untraceable, private_torch_names
from rlx.tracing.products import prepare_for_onednn, through_onednn
from rlx.tracing.recording import Trace, record
from rlx.tracing.replacing import Fast
from rlx.tracing.rewrites import REWRITES
from rlx.tracing.verifying import verify

OPTIONS: dict[str, Any] = {"compile_threads": 1}
LIBRARY, CHECKSUM = "graph.so", "checksum"

with private_torch_names():
    Runner = torch._C._aoti.AOTIModelContainerRunnerCpu


def compiled(function: Callable[[], list[Tensor]], inputs: list[Tensor]) -> Fast:
    trace = record(function, inputs, REWRITES)
    onednn = prepare_for_onednn(trace.graph)
    folder = cache_folder() / fingerprint(trace)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):  # so that the workers of a sweep compile once
        if not _is_intact(folder):
            _compile(trace, folder)
        run = through_onednn(_load(folder)) if onednn else _load(folder)
        try:
            # Cached code too: a run with a learning rate of 0 may have built it, and shown nothing.
            verify(run, trace)
        except Untraceable:
            shutil.rmtree(folder)
            raise
    state = trace.state
    return lambda inputs: run(inputs + state)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rlx")


def require_compiler() -> None:
    if not shutil.which(name := _compiler()):
        raise UsageError(
            f"it needs a C++ compiler, and {name} was not found; "
            "install it, name another in CXX, or use compile=false"
        )


def fingerprint(trace: Trace) -> str:
    """Changes with anything that the machine code depends on. Values in tensors are not that."""
    shapes = [(tensor.shape, tensor.dtype) for tensor in (*trace.inputs, *trace.state)]
    operations = [(node.target, node.args, node.kwargs) for node in trace.graph.nodes]
    vectors = torch.backends.cpu.get_cpu_capability()
    system = platform.system(), platform.machine(), platform.libc_ver(), vectors, _target()
    facts = (operations, shapes, OPTIONS, torch.__version__, torch.version.git_version, system)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def _compiler() -> str:
    """The one that torch will call."""
    return os.environ.get("CXX", "clang++" if sys.platform == "darwin" else "g++")


def _target() -> list[bytes]:
    """The compiler's predefined macros, under the option that torch gives it. They name its
    version, and each instruction set that it may use on this CPU."""
    march = os.environ.get("TORCHINDUCTOR_CPP_MARCH", "" if sys.platform == "darwin" else "native")
    command = [_compiler(), *([f"-march={march}"] if march else []), "-dM", "-E", "-x", "c++", "-"]
    return sorted(subprocess.run(command, input=b"", capture_output=True).stdout.splitlines())


def _is_intact(folder: Path) -> bool:
    """Loading a damaged library can kill the process, so this is asked first."""
    try:
        return (folder / CHECKSUM).read_bytes() == _checksum(folder)
    except OSError:
        return False


def _checksum(folder: Path) -> bytes:
    return hashlib.sha256((folder / LIBRARY).read_bytes()).hexdigest().encode()


def _load(folder: Path) -> Fast:
    """From a copy: a library stays mapped to its file, and the cache may change at any time."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return Runner(shutil.copy(folder / LIBRARY, scratch), 1).run


@contextmanager
def _inductor() -> Iterator[Callable[..., Any]]:
    """torch's compiler. It takes seconds to import, which a run with a warm cache is spared."""
    from unittest.mock import patch

    with ExitStack() as stack:
        with private_torch_names():
            from torch._inductor import aot_compile
            from torch._inductor.codegen.cpp import CppScheduling

            # Where torch 2.13 fuses outer loops that it has vectorised over the seeds, they all
            # share one seed's scratch buffer. No option turns that off.
            unfused = patch.object(CppScheduling, "can_fuse_vertical_outer_loop", lambda *_: False)
            stack.enter_context(unfused)
        yield aot_compile


def _compile(trace: Trace, folder: Path) -> None:
    examples = tuple(tensor.clone() for tensor in (*trace.inputs, *trace.state))
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        options = {**OPTIONS, "aot_inductor.output_path": str(Path(scratch, LIBRARY))}
        with torch.no_grad(), _inductor() as aot_compile:
            aot_compile(fx.GraphModule({}, trace.graph), examples, options=options)
        folder.mkdir(exist_ok=True)
        shutil.copy(Path(scratch, LIBRARY), folder)
    (folder / CHECKSUM).write_bytes(_checksum(folder))  # last, so that a part is never loaded
