"""What TensorBoard's real server makes of our event files."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from test_failures import wait_until
from test_resume import Killed, begin, interrupt, kill

import rlx
from rlx.errors import Interrupted
from rlx.recording.folder import RunFolder

RUN = "agent=dqn/seed=0"


@contextmanager
def tensorboard(logdir):
    command = [sys.executable, "-m", "tensorboard.main", "--logdir", logdir, "--port=0"]
    command += ["--host=127.0.0.1", "--reload_interval=1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as server:
        try:
            url = next(m for line in server.stderr if (m := re.search(r"http://127\S+", line)))[0]

            def get(route, **query):
                try:
                    address = f"{url}data/{route}?{urlencode(query)}"
                    return json.load(build_opener(ProxyHandler({})).open(address))
                except OSError:
                    return []

            yield get
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def served(get, run=RUN, tag="train/epsilon"):
    return [step for _, step, _ in get("plugin/scalars/scalars", run=run, tag=tag)]


def test_a_sweep_shows_named_runs_their_hparams_and_a_curve_for_each_arm():
    begin("agent=dqn,ddqn seed=0,1")
    with tensorboard("x") as get:
        request = {"colParams": [], "startIndex": 0, "sliceSize": 9, "allowedStatuses": [0, 1, 2]}
        groups = {"request": json.dumps(request)}
        wait_until(lambda: len(get("plugin/scalars/tags")) == 6)
        runs = [f"agent={agent}/seed={seed}" for agent in ("ddqn", "dqn") for seed in (0, 1)]
        assert sorted(get("runs")) == [*runs, "report/arms/agent=ddqn", "report/arms/agent=dqn"]
        found = get("plugin/hparams/session_groups", **groups)["sessionGroups"]
        shown = {(g["hparams"]["agent.double"], g["hparams"]["seed"]) for g in found}
        assert shown == {(double, seed) for double in (True, False) for seed in (0, 1)}
        assert "eval/return" in {metric["name"]["tag"] for metric in found[0]["metricValues"]}
        assert served(get, "report/arms/agent=dqn", "iqm/return") == [90, 180, 270, 300]
        assert len(get("plugin/custom_scalars/layout")["category"][0]["chart"]) == 2


def test_a_resume_leaves_no_doubled_or_stale_points(at_step, monkeypatch):
    monkeypatch.setattr("rlx.recording.recorder.FLUSH_SECONDS", -1)
    monkeypatch.setattr("rlx.recording.recorder.REPORT_SECONDS", -1)
    at_step.update({150: interrupt, 450: kill})
    with pytest.raises(Interrupted):
        begin("total_steps=600")
    with pytest.raises(Killed):
        rlx.resume("x")
    with tensorboard("x") as watching:
        wait_until(lambda: served(watching) == [100, 200, 300, 400])
        (run,) = rlx.resume("x")
        steps = RunFolder(run.folder).curves()["train/epsilon"][0]
        wait_until(lambda: 600 in served(watching))
        assert served(watching) == steps == [100, 200, 300, 400, 500, 600]
    with tensorboard("x") as fresh:
        wait_until(lambda: 600 in served(fresh))
        assert served(fresh) == steps
