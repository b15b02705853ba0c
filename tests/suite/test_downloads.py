"""The workflow's downloads, from a server on the loopback interface."""

import functools
import hashlib
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import oddl

from oddl.data.mnist import mlxtend_file
from tests.suite.test_workflow import COMMAND, SETTINGS, stored, write_config

# The planner and the workers import a user's method, so it can point them at the server.
METHOD = """
from dataclasses import replace
from oddl.baselines.finetune import Finetune as Mine
from oddl.data.builtin import BUILT_IN, Copy, Download, mnist

def find(root):
    return (Copy(file, mnist.read_digit_table) for file in root.glob("*.csv.gz"))

for name in BUILT_IN:
    BUILT_IN[name] = replace(BUILT_IN[name], download=Download(".", ({url!r},), {{"gone": "0"}}))
digits = Download(".", ({url!r},), {{"mnist_5k.csv.gz": {md5!r}}})
BUILT_IN["mnist-5k"] = replace(BUILT_IN["mnist-5k"], find=find, download=digits)
"""


@pytest.fixture
def mirror():
    handler = functools.partial(SimpleHTTPRequestHandler, directory=mlxtend_file().parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_runs_wait_for_their_download_and_one_that_fails_costs_only_its_own(mirror, tmp_path):
    md5 = hashlib.md5(mlxtend_file().read_bytes()).hexdigest()
    (tmp_path / "mine.py").write_text(METHOD.format(url=mirror, md5=md5))
    grid = {"methods": ["mine.py:Mine"], "benchmarks": ["split-mnist"], "settings": SETTINGS}
    write_config(tmp_path, grid, {"methods": ["mine.py:Mine"], "benchmarks": ["split-cifar10"]})
    for _ in range(2):  # the second call tries the failed one again
        output = oddl(*COMMAND, cwd=tmp_path, ODDL_OFFLINE="0", no_proxy="*")
        assert "Runs on cifar10 were left out" in output
        assert f"{mirror}gone: 404" in output
        assert [path.parts[2] for path in stored(tmp_path)] == ["split-mnist"] * 2
        assert "cifar-10-python.tar.gz" in (tmp_path / "results/report.html").read_text()
