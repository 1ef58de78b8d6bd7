import subprocess
import sys

import pytest

# Sends Ctrl-C at the moment that a module is first imported.
SCRIPT = """
import signal, sys
def interrupt(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
from priorfree.__main__ import main
main()
"""


@pytest.mark.parametrize("module", ["click", "numpy", "numpy._core.multiarray"])
def test_ctrl_c_during_start_up_prints_nothing(module, tmp_path):
    (tmp_path / "t.csv").write_text("study,yi,sei,n\na,1,1,9\n")
    command = [sys.executable, "-c", SCRIPT.format(module=module), "estimates", "t.csv"]
    process = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (process.returncode, process.stderr) == (130, "")
