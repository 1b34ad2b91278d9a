import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect, sync_playwright

from vedute import cli

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """The evaluation data, which is other people's and so lies outside the repository."""
    folder = Path(os.environ.get("VEDUTE_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        missing(f"no evaluation data at {folder}: set VEDUTE_DATA")
    return folder


@pytest.fixture(scope="session")
def program():
    """Finds an outside program by name."""
    return lambda name: shutil.which(name) or missing(f"{name} is not on PATH")


@pytest.fixture
def run(monkeypatch, capsys):
    """Calls the command line in this process: the exit code, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["vedute", *map(str, arguments)])
        with pytest.raises(SystemExit) as leaving:
            cli.main()
        return leaving.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def browser(program):
    """Chromium, which can reach nothing but loopback."""
    expect.set_options(timeout=90_000)
    offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=offline)
