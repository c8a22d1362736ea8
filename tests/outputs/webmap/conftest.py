import functools
import os

import pytest

from geoleaf.core.run import Run
from geoleaf.outputs.webmap import write_map
from tests.support.browser import SCREENS, MapPage, chromium, chromium_path


@pytest.fixture(scope="module")
def browser():
    if chromium_path() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Chromium on the PATH")
    with chromium() as running:
        yield running


@pytest.fixture(params=SCREENS)
def screen(request):
    return request.param


@pytest.fixture(scope="module")
def tab(browser):
    """A tab for each screen, shared because starting one costs more than most tests do."""
    return functools.cache(lambda screen: MapPage(browser, screen, reduced_motion="reduce"))


@pytest.fixture
def open_map(browser, tab, tmp_path):
    """Open a run or a file. Every page must end with no error, and with no request unless `online`."""
    opened = []

    def open_one(source, screen="desktop", address="", online=False, **options):
        if isinstance(source, Run):
            write_map(source, path := tmp_path / "map.html")
            source = path
        shown = MapPage(browser, screen, **options) if options else tab(screen)
        opened.append((shown, online, bool(options)))
        return shown.open(source, address)

    yield open_one
    for shown, online, is_own in opened:
        if is_own:
            shown.context.close()
        assert shown.faults == []
        assert online or shown.requests == []
