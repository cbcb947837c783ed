"""TensorBoard's event records, as bytes. Unlike a SummaryWriter, this needs no thread a run."""

import io
import time
from collections.abc import Mapping, Sequence
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.custom_scalar import metadata as custom_scalars
from tensorboard.plugins.custom_scalar.layout_pb2 import Layout
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

PREFIX = "events.out.tfevents."


def file_number() -> int:
    """Ends an event file's name. TensorBoard reads a run's files in the order of their names."""
    return time.time_ns() // 1000


def header() -> bytes:
    return _record(file_version="brain.Event:2")


def hparams(values: Mapping[str, Any], trial: str) -> bytes:
    """With this summary alone, the HParams tab shows every run's keys, and all its scalars."""
    plain = {k: v if isinstance(v, bool | int | float | str) else str(v) for k, v in values.items()}
    return _record(summary=hparams_pb(plain, trial_id=trial))


def scalars(step: int, values: Mapping[str, float]) -> bytes:
    summary = Summary(value=[{"tag": tag, "simple_value": v} for tag, v in values.items()])
    return _record(step=step, summary=summary)


def image(step: int, tag: str, encoded: bytes) -> bytes:
    summary = Summary(value=[{"tag": tag, "image": {"encoded_image_string": encoded}}])
    return _record(step=step, summary=summary)


def bands(tags: Sequence[str]) -> bytes:
    """Has the Custom Scalars tab shade each tag's curve from TAG_low to TAG_high."""
    series = {tag: {"value": tag, "lower": f"{tag}_low", "upper": f"{tag}_high"} for tag in tags}
    charts = [{"title": tag, "margin": {"series": [one]}} for tag, one in series.items()]
    layout = Layout(category=[{"title": "IQM over seeds, with 95% interval", "chart": charts}])
    value = {
        "tag": custom_scalars.CONFIG_SUMMARY_TAG,
        "metadata": custom_scalars.create_summary_metadata(),
        "tensor": {"dtype": "DT_STRING", "string_val": [layout.SerializeToString()]},
    }
    return _record(summary=Summary(value=[value]))


def _record(**fields: Any) -> bytes:
    stream = io.BytesIO()
    RecordWriter(stream).write(Event(wall_time=time.time(), **fields).SerializeToString())
    return stream.getvalue()
