import pytest
from browsing import CHROMIUM, PATIENCE, launched
from playwright.sync_api import expect

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    """The file that the browser's camera plays."""
    return tmp_path_factory.mktemp("camera") / "camera.y4m"


# Not for the whole session: Playwright keeps an event loop running, which other files' tests would meet.
@pytest.fixture(scope="module")
def browser(camera):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with launched(camera) as browser:
        yield browser
