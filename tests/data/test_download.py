"""Downloads, from a server on the loopback interface."""

import contextlib
import hashlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from oddl.base.errors import DataUnavailable
from oddl.data import download, how_to_get, load_dataset
from oddl.data.download import Download
from tests.data import copies
from tests.data.copies import assert_holds, refusal, write

DIGITS = copies.make_arrays(10, (28, 28), train=2, test=1)
COLOUR = copies.make_arrays(10, (32, 32, 3), train=1, test=1)
IDX = copies.idx_files(DIGITS, gzipped=True)
ARCHIVE = {"cifar-10-python.tar.gz": copies.tar_bytes(copies.cifar_files(COLOUR))}
FAULTS = {
    "busy": "503",
    "silent": "timed out",
    "stalling": "timed out",
    "trickling": "too slow",
    "endless": "far longer",
    "hanging-up": "Connection aborted",
    "empty": "wrong checksum",
    "html": "wrong checksum",
    "cut": "Connection broken",
}


class Mirror(BaseHTTPRequestHandler):
    """Serves /BEHAVIOUR/FILE."""

    def do_GET(self):
        _, behaviour, name = self.path.split("/")
        self.server.asked.append(behaviour)
        with contextlib.suppress(ConnectionError):
            self.answer(behaviour, (IDX | ARCHIVE)[name])

    def answer(self, behaviour, content):
        if behaviour == "busy":
            self.send_error(503)
        elif behaviour == "silent":
            self.server.done.wait()
        elif behaviour != "hanging-up":
            content = {"empty": b"", "html": b"<html>Log in</html>"}.get(behaviour, content)
            self.send_response(200)
            if behaviour not in ("endless", "trickling"):
                self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.send_body(behaviour, content)

    def send_body(self, behaviour, content):
        if behaviour == "flaky" and self.server.asked.count("flaky") < 3:
            behaviour = "cut"
        if behaviour in ("trickling", "endless"):
            while not self.server.done.wait(0.01):
                self.wfile.write(b"." * 20 if behaviour == "trickling" else content)
        self.wfile.write(content[:20] if behaviour in ("cut", "stalling") else content)
        if behaviour == "stalling":
            self.server.done.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def mirrors(monkeypatch):
    """Points MNIST and CIFAR-10 at mirrors with given behaviours; returns a log of requests."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    server.asked, server.done = [], threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def use(*behaviours):
        urls = tuple(f"http://127.0.0.1:{server.server_port}/{name}/" for name in behaviours)
        for name, arrays, folder, files in (
            ("mnist", DIGITS, "MNIST/raw", IDX),
            ("cifar10", COLOUR, ".", ARCHIVE),
        ):
            md5s = {file: hashlib.md5(content).hexdigest() for file, content in files.items()}
            copies.stand_in(monkeypatch, name, arrays, download=Download(folder, urls, md5s))
        monkeypatch.setenv("ODDL_OFFLINE", "0")
        monkeypatch.setenv("no_proxy", "*")
        # Short only where a test waits for it, so that a busy machine fails no other.
        waits = {"silent", "stalling", "trickling"} & set(behaviours)
        monkeypatch.setattr(download, "_TIMEOUT_SECONDS", 1 if waits else 20)
        monkeypatch.setattr("time.sleep", lambda _: None)  # between tries
        monkeypatch.setattr(download, "_MOST_BYTES", 100_000)
        return server.asked

    yield use
    server.done.set()
    server.shutdown()
    server.server_close()


def files_in(root):
    return {file.name for file in root.rglob("*") if file.is_file() and file.suffix != ".lock"}


@pytest.mark.parametrize(
    ("name", "arrays", "files"), [("mnist", DIGITS, IDX), ("cifar10", COLOUR, ARCHIVE)]
)
def test_absent_data_is_downloaded_once(root, mirrors, name, arrays, files):
    asked = mirrors("good")
    for _ in range(2):
        assert_holds(load_dataset(name), arrays)
    assert (files_in(root), len(asked)) == (set(files), len(files))


@pytest.mark.parametrize("fault", ["busy", "silent", "html"])
def test_a_failing_mirror_gives_way_to_the_next(mirrors, fault):
    asked = mirrors(fault, "good")
    assert_holds(load_dataset("mnist"), DIGITS)
    assert asked == [fault] * 3 + ["good"] * 4


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_download_leaves_nothing_and_a_retry_works(root, mirrors, fault):
    mirrors(fault)
    start = time.monotonic()
    with pytest.raises(DataUnavailable, match=FAULTS[fault]) as caught:
        load_dataset("cifar10")
    assert time.monotonic() - start < 15
    assert how_to_get("cifar10") in str(caught.value)
    assert files_in(root) == set()
    mirrors("good")
    assert_holds(load_dataset("cifar10"), COLOUR)


def test_a_killed_download_goes_on_with_the_missing_files(root, mirrors):
    first, second, *_ = IDX
    write(root / "MNIST/raw" / first, IDX[first])
    write(root / "MNIST/raw" / f".{second}.partial/tmp0123", b"half")
    asked = mirrors("good")
    assert_holds(load_dataset("mnist"), DIGITS)
    assert (files_in(root), len(asked)) == (set(IDX), 3)


def test_concurrent_jobs_share_one_download(mirrors):
    asked = mirrors("good")
    with ThreadPoolExecutor(6) as pool:
        for dataset in pool.map(load_dataset, ["mnist"] * 6):
            assert_holds(dataset, DIGITS)
    assert len(asked) == 4


def test_offline_asks_no_mirror(mirrors, monkeypatch):
    asked = mirrors("good")
    monkeypatch.setenv("ODDL_OFFLINE", "1")
    assert "ODDL_OFFLINE" in refusal("mnist")
    assert asked == []


def test_an_unwritable_data_folder_is_named(root, mirrors):
    mirrors("good")
    write(root, b"a file where the folder should be")
    with pytest.raises(DataUnavailable, match="Cannot write to"):
        load_dataset("mnist")


def test_a_download_that_is_cut_short_is_tried_again(mirrors):
    asked = mirrors("flaky")
    assert_holds(load_dataset("cifar10"), COLOUR)
    assert asked == ["flaky"] * 3
