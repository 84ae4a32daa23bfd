import signal
import subprocess
import sys

import httpx2
import pytest
from click.testing import CliRunner

from evalfleet.pipeline.cli.simulate import simulate
from evalfleet.schemas.errors import InputError

ASK = """
import os, sys, urllib.request
url = os.environ["OPENAI_BASE_URL"] + "/responses"
reply = urllib.request.urlopen(url, b'{"model": "m", "input": "Hi"}')
sys.exit(int(reply.headers["x-ratelimit-limit-requests"]) if b"Scripted" in reply.read() else 1)
"""


def invoke(*arguments):
    return CliRunner().invoke(simulate, list(map(str, arguments)), catch_exceptions=False)


def test_a_command_meets_the_file_and_the_options_and_gives_the_exit_code(tmp_path):
    config = tmp_path / "models.yaml"
    config.write_text("models: {m: {rpm: 5, answers: [{when: Hi, say: Scripted}]}}")
    assert invoke("--config", config, "--rpm", 42, "--", sys.executable, "-c", ASK).exit_code == 42


def test_with_no_command_it_serves_until_interrupted():
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from evalfleet.pipeline.cli.simulate import simulate; simulate()"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip().removeprefix("export OPENAI_BASE_URL=")
            assert httpx2.post(f"{url}/responses", json={"model": "m", "input": "Hi"}).status_code == 200
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


def test_mistakes_are_named(tmp_path, sim):
    config = tmp_path / "models.yaml"
    config.write_text("models: {m: {answers: [{when: '(', say: Hi}]}}")
    for arguments, message in [
        (["--config", config], r"models\.yaml:1: .*answers\.0\.when"),
        (["--fault", "slow=0.1"], "server_error"),
        (["--fault", "hang=0.6", "--fault", "html=0.6"], "more than 1"),
        (["--port", sim.port], "cannot listen on port"),
        ([config], "goes after --config"),
    ]:
        with pytest.raises(InputError, match=message):
            invoke(*arguments)
    assert "overloaded=0.1" in invoke("--fault", "hang").output
