import json
import os
import shutil
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

import roclake
from roclake.analyze.plan import compilation
from roclake.cli.main import app
from support.chromium import Browser
from support.collecting_machine import Machine
from support.s3_server import aws_settings, seaweed

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI, a test that needs ../shared may skip only if there is no such folder."""
    report = yield
    needs_shared = "shared" in getattr(item, "fixturenames", ())
    is_skip = report.skipped and not hasattr(report, "wasxfail")
    if is_skip and needs_shared and os.environ.get("CI") and SHARED.is_dir():
        report.outcome = "failed"
        report.longrepr = f"../shared exists, so this test may not skip: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "recordings").is_dir():
        pytest.skip("the real recordings and AMD's definition files are not in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def recordings(shared):
    return shared / "recordings"


@pytest.fixture(scope="session")
def amd_2025(shared):
    return shared / "vendor/counter_defs-2025.yaml"


@pytest.fixture(scope="session")
def sample():
    return ROOT / "sample_traces/synthetic-mi300x"


@pytest.fixture(autouse=True)
def lake(tmp_path_factory, monkeypatch):
    """Each test has a lake of its own, which is also the default one."""
    folder = tmp_path_factory.mktemp("home") / "lake"
    monkeypatch.setenv("ROCLAKE_LAKE", str(folder))
    monkeypatch.setenv("COLUMNS", "80")
    # In a shared folder, `runs --clean` would find the scratch files of other tests' processes.
    (scratch := folder.with_name("scratch")).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    return folder


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli():
    """Runs the command. An exception that would be a traceback fails the test."""

    def run(*arguments):
        result = CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)
        return Finished(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture(scope="session")
def hip_runtime():
    """The environment in which a new process finds the real HIP runtime, which has no device."""
    folder = Path(os.environ.get("ROCLAKE_TEST_HIP") or ROOT / ".venv/hip")
    if not (folder / "lib/libamdhip64.so").exists():
        reason = "no HIP runtime: `make test` installs one where micromamba or conda exists"
        (pytest.fail if os.environ.get("ROCLAKE_TEST_REQUIRE_HIP") else pytest.skip)(reason)
    return {"ROCM_PATH": str(folder), "LD_LIBRARY_PATH": str(folder / "lib")}


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    program = os.environ.get("ROCLAKE_TEST_WEED") or ROOT / ".venv/s3/bin/weed"
    if not Path(program).exists():
        reason = "no SeaweedFS: `make test` installs it where micromamba or conda exists"
        (pytest.fail if os.environ.get("ROCLAKE_TEST_REQUIRE_S3") else pytest.skip)(reason)
    with seaweed(program, tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def bucket(s3, monkeypatch):
    """A prefix of its own on the loopback server, and no AWS setting but that server's."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in aws_settings(s3.endpoint).items():
        monkeypatch.setenv(name, value)
    return f"s3://roclake/{uuid.uuid4().hex}"


@pytest.fixture
def bare(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def machine(bare):
    return bare.add_gpus().add_profiler()


@pytest.fixture(scope="module")
def made_up_counts():
    """Skips the checks of counts against physics, for a module that uses arbitrary numbers."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compilation, "check_values", lambda *_: False)
        yield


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
