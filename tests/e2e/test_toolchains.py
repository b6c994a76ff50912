"""`toolchains`, with the real micromamba and a channel on a local server. tests/lab/ builds with real toolchains."""

import functools
import hashlib
import http.server
import io
import json
import shutil
import socket
import subprocess
import sys
import tarfile
import threading
import time

import pytest

needs_micromamba = pytest.mark.skipif(not shutil.which("micromamba"), reason="there is no micromamba")


class Server(http.server.ThreadingHTTPServer):
    """Serves a folder. While `held` is set, a request for a package waits."""

    def __init__(self, folder):
        self.folder = folder
        self.asked = []
        self.held = threading.Event()
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=str(folder)))
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        while self.path.endswith(".tar.bz2") and self.server.held.is_set():
            time.sleep(0.02)
        super().do_GET()

    def log_message(self, *_):
        pass


def publish_cmake(channel):
    """A channel whose one package is the installed CMake, as version 3.99.0."""
    record = {"name": "cmake", "version": "3.99.0", "build": "0", "build_number": 0, "depends": []}
    files = {
        "bin/cmake": f'#!/bin/sh\nexec {shutil.which("cmake")} "$@"\n',
        "info/index.json": json.dumps(record),
        "info/files": "bin/cmake\n",
    }
    package = channel / "linux-64/cmake-3.99.0-0.tar.bz2"
    package.parent.mkdir(parents=True)
    with tarfile.open(package, "w:bz2") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))
    record.update(size=package.stat().st_size, sha256=hashlib.sha256(package.read_bytes()).hexdigest())
    (channel / "linux-64/repodata.json").write_text(json.dumps({"packages": {package.name: record}}))
    (channel / "noarch").mkdir()
    (channel / "noarch/repodata.json").write_text(json.dumps({"packages": {}}))
    return package


class User:
    """One whose conda settings name the local server as the mirror of every channel, and pin another CMake."""

    def __init__(self, torchmake, folder):
        self.torchmake = torchmake
        self.home = folder / "home"
        self.store = self.home / ".cache/torchmake/toolchains"
        self.bin = folder / "bin"
        for made in (self.home, self.bin):
            made.mkdir()
        self.package = publish_cmake(folder / "served/conda-forge")
        self.server = Server(folder / "served")
        self.use_mirror(self.server.url)
        (self.bin / "python3").symlink_to(sys.executable)
        if shutil.which("micromamba"):
            (self.bin / "micromamba").symlink_to(shutil.which("micromamba"))
        self.environment = {"HOME": str(self.home), "PATH": str(self.bin), "TORCHMAKE_MICROMAMBA_URL": self.server.url}

    def use_mirror(self, url):
        (self.home / ".condarc").write_text(
            f"channel_alias: {url}\nremote_max_retries: 0\npinned_packages: [cmake=3.20]\n"
        )

    def toolchains(self, *arguments, status=0):
        return self.torchmake.json("toolchains", *arguments, status=status, env=self.environment)

    def listed(self):
        return {entry["name"]: entry["version"] for entry in self.toolchains()["toolchains"]}

    def leftovers(self):
        return {path.name for path in self.store.glob("*")} - {".lock"}


@pytest.fixture
def user(torchmake, tmp_path):
    user = User(torchmake, tmp_path)
    yield user
    user.server.held.clear()
    user.server.shutdown()
    user.server.server_close()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@needs_micromamba
def test_fetch_list_and_remove_touch_only_the_cache(user):
    assert user.listed() == {}
    user.toolchains("--fetch", "CMake 3")
    assert user.listed() == {"cmake-3": "3.99.0"}
    assert {path.name for path in user.home.iterdir()} == {".cache", ".condarc"}
    assert {path.name for path in (user.home / ".cache").iterdir()} == {"torchmake"}
    assert user.leftovers() == {"cmake-3"}

    user.server.asked.clear()
    user.toolchains("--fetch", "cmake=3")
    assert not user.server.asked
    assert "has not been fetched" in user.toolchains("--remove", "cmake-3", "gcc-12", status=2)["error"]
    assert user.toolchains("--remove", "all")["removed"] == ["cmake-3"]
    assert not user.leftovers()


@pytest.mark.parametrize("name", ["cuda-11.8", "gcc-99", "gcc", "../gcc-12", "rust-1"])
def test_a_wrong_name_gets_the_choices(user, name):
    for action in ("--fetch", "--remove"):
        assert "cuda-12.0 to" in user.toolchains(action, name, status=2)["error"]


@needs_micromamba
def test_offline_is_said_and_leaves_nothing(user):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        user.use_mirror(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        error = user.toolchains("--fetch", "cmake-3", status=1)["error"]
    assert "CMake 3 could not be fetched" in error and "connect" in error
    assert not user.leftovers()


@needs_micromamba
def test_a_broken_download_is_not_kept(user):
    whole = user.package.read_bytes()
    user.package.write_bytes(whole[: len(whole) // 2])
    assert "could not be fetched" in user.toolchains("--fetch", "cmake-3", status=1)["error"]
    assert not user.leftovers()
    user.package.write_bytes(whole)
    user.toolchains("--fetch", "cmake-3")
    assert user.listed() == {"cmake-3": "3.99.0"}


@needs_micromamba
def test_a_killed_fetch_does_not_count_and_is_made_again(user):
    user.server.held.set()
    command = [user.torchmake.path, "toolchains", "--fetch", "cmake-3"]
    with subprocess.Popen(command, env=user.environment, stderr=subprocess.DEVNULL) as fetch:
        wait_until(lambda: any(path.endswith(".tar.bz2") for path in user.server.asked))
        assert "is fetching" in user.toolchains("--remove", "all", status=1)["error"]
        fetch.kill()
    wait_until(lambda: ".downloads" not in user.leftovers())
    assert user.listed() == {"cmake-3": ""}
    user.server.held.clear()
    user.toolchains("--fetch", "cmake-3")
    assert user.listed() == {"cmake-3": "3.99.0"}


def test_a_cache_that_compilers_cannot_run_from_is_named(user):
    user.environment["XDG_CACHE_HOME"] = str(user.home / "my cache")
    assert "XDG_CACHE_HOME" in user.toolchains("--fetch", "gcc-12", status=1)["error"]


def test_micromamba_needs_a_yes_and_the_right_checksum(user):
    (user.bin / "micromamba").unlink(missing_ok=True)
    offer = user.toolchains("--fetch", "cmake-3", status=1)["findings"][0]["fixes"][0]
    assert f"{user.server.url}/micromamba-linux-64" in offer["text"]
    assert not user.server.asked

    assert "404" in user.toolchains("--yes", "--fetch", "cmake-3", status=1)["error"]
    (user.server.folder / "micromamba-linux-64").write_text(f"#!/bin/sh\n: > {user.home}/ran\n")
    assert "SHA-256" in user.toolchains("--yes", "--fetch", "cmake-3", status=1)["error"]
    assert not (user.home / "ran").exists()
    assert not user.leftovers()


@pytest.mark.slow
@needs_micromamba
def test_the_pinned_micromamba_is_downloaded_once_and_used(user, tmp_path):
    # Its makers' releases are the very programs of these packages.
    command = ["micromamba", "create", "-qy", "-p", tmp_path / "release", "-c", "conda-forge", "--no-deps"]
    subprocess.run([*command, "micromamba=2.9.0=0"], check=True)
    # Installing writes the prefix into the program, so the package's own copy is served.
    record = json.loads(next(tmp_path.glob("release/conda-meta/micromamba-*.json")).read_text())
    shutil.copy(f"{record['extracted_package_dir']}/bin/micromamba", user.server.folder / "micromamba-linux-64")
    (user.bin / "micromamba").unlink()
    user.toolchains("--yes", "--fetch", "cmake-3")
    user.toolchains("--remove", "cmake-3", "--fetch", "cmake-3")
    assert user.listed() == {"cmake-3": "3.99.0"}
    assert user.server.asked.count("/micromamba-linux-64") == 1
