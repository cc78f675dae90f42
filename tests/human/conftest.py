import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def analyse(cli):
    return lambda *flags: json.loads(cli("human", "analyse", "--json", "--ratings", *flags).out)


@pytest.fixture
def released(tmp_path):
    """A copy of what commit b150d23 stored for each protocol. Its README says what each file is."""
    return shutil.copytree(Path(__file__).with_name("released"), tmp_path / "released")
