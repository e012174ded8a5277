import os
from pathlib import Path

import pytest
from hypothesis import settings

# The tests run side by side.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("repeatable", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("HANDSPAN_DATA"):
        pytest.skip("HANDSPAN_DATA is not set")
    return Path(os.environ["HANDSPAN_DATA"])
