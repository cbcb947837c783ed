"""Headless Chromium, for the tests that look at pages."""

import os
import shutil
import subprocess
import tempfile

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --virtual-time-budget=8000 --dump-dom"
)

needs_browser = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")


def dom_of(url):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [CHROMIUM, *FLAGS.split(), f"--user-data-dir={profile}", url]
        command += ["--no-sandbox"] * (os.geteuid() == 0)  # it does not start as root otherwise
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=120
        ).stdout
