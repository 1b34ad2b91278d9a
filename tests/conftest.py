import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
