import os
import shutil
import signal
import subprocess
import time

import pytest
from huggingface_hub import constants

from jaxdocmt.errors import UserError
from jaxdocmt.files.atomic import atomic_file
from tests.helpers import finish, start


def commands(source, output):
    return [
        ("translate", f"--input={source}", f"--output={output}"),
        ("translate", f"--input={source}", f"--check={output}"),
        ("check", f"--source={source}", f"--target={source}", f"--output={output}"),
        ("rerank", f"--source={source}", f"--nbest_file={source}", f"--output={output}"),
    ]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_no_command_writes_over_its_input_under_another_name(cli, write, tmp_path, link):
    link(source := write("a.txt", "We are.\n"), tmp_path / "b.txt")
    for command in commands(source, tmp_path / "b.txt"):
        cli(*command, "--model=m", fails_with="would replace the input")


def test_no_command_writes_over_a_file_of_its_model(cli, write, saved, tmp_path):
    model = shutil.copytree(saved, tmp_path / "model")
    (tmp_path / "link").symlink_to(model / "system.json")
    for output in (*model.iterdir(), write("model/draft/system.json", "{}"), tmp_path / "link"):
        for command in commands(write("a.txt", "We are.\n"), output):
            cli(*command, f"--model={model}", fails_with="a file of the model")


def test_no_command_writes_into_the_hubs_cache(cli, write, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    (tmp_path / "link").symlink_to(write("hub/models--a--b/blobs/1f", "weights"))
    for output in (tmp_path / "link", tmp_path / "hub/models--a--b/config.json"):
        for command in commands(write("a.txt", "We are.\n"), output):
            cli(*command, "--model=a/b", fails_with="cache of downloaded models")


def test_a_read_only_file_is_not_replaced(cli, write):
    (output := write("out.txt", "mine")).chmod(0o444)
    for command in commands(write("a.txt", "We are.\n"), output):
        cli(*command, "--model=m", fails_with="read-only")
    with pytest.raises(UserError, match="read-only"), atomic_file(output):
        pass
    assert output.read_text() == "mine"


def test_a_file_on_standard_input_is_an_input_too(write):
    source = write("a.txt", "We are.\n")
    with source.open() as file:
        _, log = finish(start(["translate", "--model=m", f"--output={source}"], stdin=file), 2)
    assert "would replace the input" in log


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_unfinished_file(saved, tmp_path, number):
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests themselves may run under nohup.
    process = start(["translate", f"--model={saved}", f"--output={tmp_path}/out.txt"], stdin=subprocess.PIPE)
    signal.signal(signal.SIGHUP, before)
    while process.poll() is None and not any(tmp_path.iterdir()):
        time.sleep(0.05)
    process.send_signal(number)
    process.wait(60)
    finish(process, 128 + number)
    assert not any(tmp_path.iterdir())
