"""Ray and Wine run with loopback as their only network, or not at all."""

import subprocess
import sys

import pytest

from tests.support import loopback
from tests.support.site import ROOT


@pytest.fixture
def _online(monkeypatch):
    monkeypatch.setattr(loopback, "_other_networks", lambda: ["eth0"])


@pytest.mark.heavy
def test_a_command_has_loopback_and_nothing_else():
    script = """
import socket
from tests.support import loopback
loopback.require()
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname()).close()
assert open("/proc/net/route").readlines()[1:] == []
"""
    subprocess.run(loopback.command([sys.executable, "-c", script]), cwd=ROOT, check=True)


def test_other_platforms_are_refused(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    for check in (loopback.require, lambda: loopback.command(["true"])):
        with pytest.raises(loopback.NotIsolated, match="namespace of Linux, and this is darwin"):
            check()


@pytest.mark.posix
@pytest.mark.usefixtures("_online")
def test_a_machine_that_makes_no_namespace_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(loopback.NotIsolated, match="`unshare` is missing"):
        loopback.command(["true"])
    (tmp_path / "unshare").write_text("#!/bin/sh\necho not permitted >&2\nexit 1\n")
    (tmp_path / "unshare").chmod(0o755)
    with pytest.raises(loopback.NotIsolated, match=r"\(not permitted\)\. Run it as root"):
        loopback.command(["true"])


@pytest.mark.usefixtures("_online")
def test_a_process_with_another_network_is_refused():
    with pytest.raises(loopback.NotIsolated, match="also has eth0"):
        loopback.require()
