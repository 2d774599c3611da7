import signal
import subprocess
import sys

TERMINATED = """
import signal
from jaxverify.cli.messages import progress_bar, show_progress_messages
show_progress_messages()
for _ in progress_bar(range(2), "Checking", 2, "claim"):
    signal.raise_signal(signal.SIGTERM)
"""


def test_a_terminated_command_leaves_its_progress_and_no_warning():
    result = subprocess.run([sys.executable, "-c", TERMINATED], capture_output=True, text=True)
    assert result.returncode == -signal.SIGTERM
    assert "Checking" in result.stderr
    assert "Warning" not in result.stderr
