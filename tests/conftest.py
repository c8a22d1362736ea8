import os
from pathlib import Path

import pytest
from hypothesis import settings

# Test processes already fill the cores, and torch's threads spin while they wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real, public data."""
    folder = os.environ.get("GEOLEAF_DATA")
    if not folder or not Path(folder).is_dir():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("set GEOLEAF_DATA to the folder of real data")
    return Path(folder).resolve()


@pytest.fixture
def cli():
    """Run the command line in this process: `cli("score", path, "-o", out)` gives click's Result."""
    from typer.testing import CliRunner

    from geoleaf.cli.app import build_app

    return lambda *words: CliRunner().invoke(build_app(), [str(w) for w in words], catch_exceptions=False)
