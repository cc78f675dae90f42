import contextlib
import functools
import gc
import importlib.metadata
import os
import shutil
from pathlib import Path

import hypothesis
import pytest

# Before anything imports JAX. Processes that the tests start share these compiled programs.
os.environ["JAX_COMPILATION_CACHE_DIR"] = str(Path(__file__).parents[1] / ".pytest_cache" / "jax")
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"  # For the plain formulas that tests compare with.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The first process would take all of a GPU.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "true"  # Tiny models spend their time compiling.
os.environ["XLA_FLAGS"] = "--xla_cpu_parallel_codegen_split_count=1"  # The other core runs other tests.
if importlib.metadata.version("jaxlib").startswith("0.10."):  # 0.12 lacks the old emitters, which compile faster.
    os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every process would compile the package anew.

import jax

from jaxdocmt.main import main
from jaxdocmt.systems.saving import save_system
from jaxdocmt.training import loop, step
from tests import helpers

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
hypothesis.settings.load_profile("seeded")
gc.set_threshold(50_000)  # Tracing makes many objects, which JAX's caches keep alive.
loop.cached_train_step = functools.cache(step.TrainStep)  # A run needs a few of them, and the tests dozens.


def pytest_collection_modifyitems(items):
    """Puts the files with slow tests first, so that the quick ones even out the workers' loads at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path.name != "test_end_to_end.py", item.path not in slow))


def pytest_sessionfinish():
    gc.freeze()  # Pytest and Python would each search all of JAX's caches for garbage, several times.


@pytest.fixture(scope="session", autouse=True)
def _quick_processes():
    """Gives the processes that tests start the modules of `site/`. As a fixture, it leaves pytest's workers alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(helpers.ROOT / "tests/site"), prepend=os.pathsep)
        yield


@pytest.fixture(scope="module")
def optimised():
    """For tests with models of a real size. Processes that they start compile as a user's do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("JAX_DISABLE_MOST_OPTIMIZATIONS")
        jax.devices()  # This process reads XLA_FLAGS once, and must still find them.
        patch.delenv("XLA_FLAGS")
        jax.config.update("jax_disable_most_optimizations", False)
        yield
        jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(scope="session")
def untrained():
    """A document system with random weights."""
    return helpers.untrained_system()


@pytest.fixture(scope="session")
def saved(untrained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("system")
    save_system(untrained, folder)
    return folder


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process. It must succeed, unless it must fail with the given words."""

    def run(*arguments, fails_with=None):
        status = main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        assert status == (2 if fails_with else 0), output.err
        if fails_with:
            assert fails_with in output.err[output.err.rindex("jaxdocmt: ") :]
        return output

    return run


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def corpus(tmp_path):
    return helpers.write_corpus(tmp_path / "corpus")


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, which can reach no host but loopback."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not installed")
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    offline = [rules, "--disable-background-networking", "--no-proxy-server"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=offline) as started:
        yield started


@pytest.fixture(scope="module")
def visit(browser):
    """Opens a file in the browser. The page must ask for nothing, and run no dialog."""

    @contextlib.contextmanager
    def open_page(path, **device):
        with browser.new_context(**device) as context:
            page, requests, faults = context.new_page(), set(), []
            page.on("request", lambda request: requests.add(request.url))
            for event in ("dialog", "pageerror", "console"):  # A request that the page's policy stops is logged.
                page.on(event, lambda fault: faults.append(fault))
            page.goto(path.as_uri())
            yield page
            assert ({x for x in requests if not x.startswith(("data:", "blob:"))}, faults) == ({path.as_uri()}, [])

    return open_page


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("JAXDOCMT_DATA"):
        pytest.skip("JAXDOCMT_DATA does not name a folder of real corpora")
    return Path(os.environ["JAXDOCMT_DATA"])
