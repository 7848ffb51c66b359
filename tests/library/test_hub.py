import socket
import tempfile
from pathlib import Path

import pytest
from huggingface_hub import constants

from webapp.errors import UserError
from webapp.library.engines import hub as client


def download():
    with tempfile.TemporaryDirectory() as folder:
        return client.download("owner/model", "net.onnx", Path(folder)).read_bytes()


def test_a_file_is_downloaded_or_the_refusal_named(hub, point_at):
    point_at(hub.server_port)
    with pytest.raises(UserError, match=r"net.onnx could not be downloaded from 127.0.0.1: the server answered 403"):
        download()
    hub.files["net.onnx"] = b"weights"
    assert download() == b"weights"


def test_a_failure_on_the_way_is_named(point_at, monkeypatch):
    def no_such_name(*arguments):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(client, "PATIENCE", 0.1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        point_at(silent.getsockname()[1])
        with pytest.raises(UserError, match="connection refused"):
            download()
        silent.listen()
        with pytest.raises(UserError, match="did not answer in time"):
            download()
        monkeypatch.setattr(socket, "getaddrinfo", no_such_name)
        with pytest.raises(UserError, match="may be offline"):
            download()
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(UserError, match="HF_HUB_OFFLINE is set"):
            download()
