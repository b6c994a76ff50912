"""Passwords stay out of all that torchmake prints and stores, and another user's settings are not obeyed."""

import base64
import functools
import http.server
import os
import pty
import signal
import threading

import pytest
from sandbox import contents
from shop import Shop

PASSWORD = "correct=horse"


class WithLogin(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] == "Basic " + base64.b64encode(f"ada:{PASSWORD}".encode()).decode():
            return super().send_head()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="private"')
        self.send_header("Content-Length", "0")
        self.end_headers()
        return None


@pytest.fixture
def shop(sandbox):
    return Shop(sandbox)


@pytest.fixture
def private(sandbox, shop):
    """The address, with its login, of a server on this machine that serves the shop's index."""
    sandbox.environment.update(no_proxy="*", GIT_ALLOW_PROTOCOL="file:http", PIP_FIND_LINKS="")
    handler = functools.partial(WithLogin, directory=shop.index)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://ada:{PASSWORD}@127.0.0.1:{server.server_port}"
        server.shutdown()


def printed(sandbox, *arguments, status=0, **variables):
    environment = {**sandbox.environment, **variables}
    done = sandbox.torchmake(*arguments, "--python", sandbox.venv, env=environment, cwd=sandbox.root)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def files_with_password(sandbox):
    stored = contents(sandbox.root, sandbox.folder / "cache", sandbox.venv)
    return [path for path, (_, text) in stored.items() if isinstance(text, bytes) and b"horse" in text]


def test_the_password_of_an_index_is_used_and_never_shown(sandbox, shop, private):
    folder = shop.project(sandbox.root / "ops", "ops", needs=["helper"])
    (folder / "setup.py").write_text("import os; print(os.environ['INDEX'])\n" + (folder / "setup.py").read_text())
    shop.wheel("helper")
    (sandbox.root / "all.txt").write_text("--find-links ${INDEX}/\n./ops\n")
    text = printed(sandbox, "build", "-r", "all.txt", "--dry-run", INDEX=private)
    text += printed(sandbox, "build", "-r", "all.txt", "--yes", "--json", INDEX=private)
    text += printed(sandbox, "build", f"{private}/ops.tar.gz", "--format=github", status=2)
    assert "helper-1.0" in shop.installed()
    assert "--find-links http://127.0.0.1:" in text and "horse" not in text
    assert "\nhttp://127.0.0.1:" in (folder / "build/.torchmake/build.log").read_text()
    assert files_with_password(sandbox) == []


def test_git_logs_in_and_stores_no_password(sandbox, shop, private):
    repository = shop.project(shop.index / "ops", "ops")
    headers = (repository / "include").rename(shop.index / "headers")
    shop.commit(headers)
    shop.commit(repository)
    shop.git(repository, "submodule", "add", headers, "include")
    shop.git(repository, "config", "--file", ".gitmodules", "submodule.include.url", "../../headers/.git")
    shop.commit(repository)
    for folder in (repository, headers):
        shop.git(folder, "update-server-info")
    text = printed(sandbox, "build", f"git+{private}/ops/.git", "--dry-run")
    text += printed(sandbox, "build", f"git+{private}/absent", status=1)
    assert list(sandbox.folder.glob("cache/torchmake/sources/*/include/answer.h"))
    assert "horse" not in text and files_with_password(sandbox) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_settings_count_only_in_a_trusted_folder(sandbox, shop):
    shop.project(sandbox.root, "ops")
    theirs = sandbox.root / "torchmake.toml"
    theirs.write_text(f'trust = ["{sandbox.root}"]\n[env]\nTHEIRS = "1"\n')
    os.chown(theirs, 4321, 4321)
    sandbox.environment["XDG_CONFIG_HOME"] = str(sandbox.folder)
    text = printed(sandbox, "build", "--dry-run")
    assert "THEIRS" not in text and f"{theirs} is not used" in text
    assert "export THEIRS=1" in printed(sandbox, "build", "--dry-run", SUDO_UID="4321")
    (sandbox.folder / "torchmake").mkdir()
    (sandbox.folder / "torchmake/torchmake.toml").write_text(f'trust = ["{sandbox.folder}"]\n')
    assert "export THEIRS=1" in printed(sandbox, "build", "--dry-run")


def test_ctrl_c_at_a_question_leaves_no_temporary_folder(sandbox, shop, tmp_path):
    shop.wheel("helper")
    (sandbox.root / "all.txt").write_text("helper\n")
    (tmp_path / "tmp").mkdir()
    ours, theirs = pty.openpty()
    environment = {**sandbox.environment, "TMPDIR": str(tmp_path / "tmp")}
    with sandbox.start("build", "-r", "all.txt", stdin=theirs, stderr=theirs, env=environment) as build:
        os.close(theirs)
        shown = b""
        while b"[y/N]" not in shown:
            shown += os.read(ours, 4096)
        assert list((tmp_path / "tmp").iterdir())
        build.send_signal(signal.SIGINT)
        assert build.wait() == 130
    os.close(ours)
    assert list((tmp_path / "tmp").iterdir()) == []
