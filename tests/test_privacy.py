import os
import subprocess
import sys

from helpers import SAMPLE

WATCHED_RUN = """
import sys
attempts = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and attempts.append(event))
from rtseg.cli.main import main
assert main(["run", sys.argv[1], "--duration", "0.2", "--backend", "openvino"]) == 0
assert not attempts, attempts
assert "torch" not in sys.modules
"""


def test_a_run_needs_no_torch_makes_no_connection_and_leaves_no_client_id(tmp_path):
    (home := tmp_path / "home").mkdir()
    # CI silences the telemetry by itself, and importing rtseg here has set the switches.
    environment = {k: v for k, v in os.environ.items() if k != "CI" and "TELEMETRY" not in k} | {"HOME": str(home)}
    subprocess.run([sys.executable, "-c", WATCHED_RUN, SAMPLE], env=environment, check=True)
    assert not list(home.rglob("intel"))


def test_help_imports_nothing_heavy():
    script = "import sys, rtseg.cli.main as m; m.build_parser(); print({'numpy', 'av', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
