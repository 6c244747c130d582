import os
import shutil

import pytest

import roclake
from support.chromium import Browser


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        required = os.environ.get("ROCLAKE_TEST_REQUIRE_BROWSER")
        (pytest.fail if required else pytest.skip)("chromium is not on PATH")
    started = Browser(program, tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture
def show(browser, tmp_path):
    """Open the newest run's report, which must load with no error and no request."""

    def opened(recording=None, **screen):
        browser.emulate(**screen)
        if recording:
            roclake.import_recordings(recording)
        browser.open(roclake.write_report(tmp_path / "report.html"))
        assert browser.trouble() == []
        return browser

    return opened
