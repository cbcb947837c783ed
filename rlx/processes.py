"""Child processes: how they start, how they are asked to stop, and that none is left behind."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess
from typing import Any

import torch

STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR2") if hasattr(signal, name)
]


def context() -> Any:
    """Forking spares each child the imports, and shows it the envs that a notebook defined.

    It is not safe on macOS, nor in a process that may have used a GPU.
    """
    can_fork = sys.platform == "linux" and not torch.cuda.device_count()
    return multiprocessing.get_context("fork" if can_fork else "spawn")


def start(function: Callable[..., None], *arguments: Any) -> BaseProcess:
    """Run a function in a child that leaves Ctrl-C to its parent, and dies with it."""
    process = context().Process(target=_child, args=(os.getpid(), function, *arguments))
    process.start()
    return process


@dataclass
class StopRequest:
    signals: list[int] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.signals)


@contextmanager
def deferred_signals() -> Iterator[StopRequest]:
    """Turn the signals that end a process into a request, to be met at a safe point.

    A second Ctrl-C does not wait.
    """
    request = StopRequest()

    def handle(number: int, frame: object) -> None:
        if request and number == signal.SIGINT:
            raise KeyboardInterrupt
        if number not in request.signals:
            request.signals.append(number)

    previous = {}
    if threading.current_thread() is threading.main_thread():
        heeded = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
        previous = {number: signal.signal(number, handle) for number in heeded}
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def ignore_signals() -> None:
    """For a child that must outlive a signal to the whole group, until its parent has saved."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _child(parent: int, function: Callable[..., None], *arguments: Any) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN if number == signal.SIGINT else signal.SIG_DFL)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    function(*arguments)


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
