"""TensorBoard's event records, as bytes. Unlike a SummaryWriter, this needs no thread a run."""

import io
import time
from collections.abc import Mapping
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter


def header() -> bytes:
    return _record(file_version="brain.Event:2")


def hparams(values: Mapping[str, Any], trial: str) -> bytes:
    """With this summary alone, the HParams tab shows every run's keys, and all its scalars."""
    plain = {k: v if isinstance(v, bool | int | float | str) else str(v) for k, v in values.items()}
    return _record(summary=hparams_pb(plain, trial_id=trial))


def scalars(step: int, values: Mapping[str, float]) -> bytes:
    summary = Summary(value=[{"tag": tag, "simple_value": v} for tag, v in values.items()])
    return _record(step=step, summary=summary)


def _record(**fields: Any) -> bytes:
    stream = io.BytesIO()
    RecordWriter(stream).write(Event(wall_time=time.time(), **fields).SerializeToString())
    return stream.getvalue()
