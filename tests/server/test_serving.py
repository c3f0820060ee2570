import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

import ripplecast as rc
from ripplecast.server import running

SHARES = Path(__file__).parents[2] / "examples" / "shares.csv"


def test_an_address_beyond_loopback_needs_a_token(cli, monkeypatch):
    monkeypatch.delenv("RIPPLECAST_TOKEN", raising=False)
    monkeypatch.setattr(running.socket, "create_server", None)
    for command in ("serve", "demo"):
        run = cli(command, "--host", "0.0.0.0", "--no-open")
        assert run.code == 1
        assert "--token" in run.err


def test_a_port_in_use_is_named(cli):
    with running.listen("127.0.0.1", 0, None) as taken:
        port = taken.getsockname()[1]
        run = cli("serve", "--port", port, "--no-open")
    assert run.code == 1
    assert f"port {port}" in run.err


def test_serve_answers_parallel_requests_with_a_model_file_and_stops_cleanly(tmp_path):
    model = tmp_path / "model.json"
    rc.train(rc.read(SHARES)).save(model)
    expected = {
        name: rc.rank(SHARES, top=5, model=model if name == "file" else name) for name in ("file", "weseer")
    }
    command = [sys.executable, "-m", "ripplecast", "serve", SHARES, "--model", model, "--port=0", "--no-open"]
    (scratch := tmp_path / "tmp").mkdir()
    # The threading layer that aborts the process if two threads enter a parallel kernel.
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue", "TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            while not (found := re.search(r"http://\S+", line := server.stderr.readline())):
                assert line, f"The server stopped with {server.wait()}:\n{said}"
                said += line
            address = found[0]
            with (
                httpx.Client(base_url=address, timeout=120, trust_env=False) as client,
                ThreadPoolExecutor(6) as pool,
            ):
                overview = client.get("api/log").json()
                assert (overview["models"][0], overview["model_file"]) == ("file", "model.json")
                asked = [{"model": name, "top": top} for name in expected for top in (5, 6, 7)]
                for ranking in pool.map(
                    lambda params: client.get("api/ranking", params=params).json(), asked
                ):
                    forecasts = [row["forecast"] for row in ranking["rows"][:5]]
                    assert forecasts == expected[ranking["model"]]["forecast"].to_list()
                assert '<div id="app">' in client.get("").text
                client.post("api/uploads", files={"files": ("log.csv", b"cascade,time")})
                assert list(scratch.glob("ripplecast-upload-*"))
        finally:
            server.send_signal(signal.SIGTERM)
        assert "Traceback" not in server.stderr.read()
    assert (server.returncode, list(scratch.glob("ripplecast-upload-*"))) == (0, [])


def test_an_empty_webhook_as_from_an_unset_variable_is_refused(cli, tmp_path):
    run = cli("serve", "--store", tmp_path / "store", "--port", 0, "--no-open", "--webhook", "")
    assert "must be an address" in run.err
