"""Behaviour on Windows that can be checked on any platform."""

import os
import runpy
import subprocess
import sys
from pathlib import Path
from unittest import mock

import priorfree._atomic

# Windows lists its console events among the signals, though no handler can be read or set for them.
SCRIPT = """
import enum, signal
signal.Signals = enum.IntEnum(
    "Signals", dict(CTRL_C_EVENT=0, CTRL_BREAK_EVENT=1, SIGINT=2, SIGTERM=15, SIGBREAK=21)
)
from priorfree.__main__ import main
main()
"""


def test_command_starts_with_the_signals_of_windows():
    command = [sys.executable, "-c", SCRIPT, "--version"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
    assert "priorfree" in process.stdout


def test_temporary_directory_inherits_its_access_list_on_windows(tmp_path):
    """There, mode 0o700 would give the result an access list for its owner alone."""
    source = priorfree._atomic.__file__
    with mock.patch.object(sys, "platform", "win32"):
        replacing = runpy.run_path(source)["replacing"]
    with mock.patch("os.mkdir", wraps=os.mkdir) as mkdir, replacing(tmp_path / "out") as path:
        Path(path).write_text("text", encoding="utf-8")
    assert [call.args[1] for call in mkdir.call_args_list] == [0o777]
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
