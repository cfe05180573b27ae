import os

import pytest
from hypothesis import settings

import gpu_lower as gl

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=20)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    os.environ["GPU_LOWER_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["GPU_LOWER_DEVICE"] = "emulator"
    os.environ.pop("GPU_LOWER_DUMP_DIR", None)


@pytest.fixture(scope="session")
def device():
    """The emulator, with its checker on."""
    return gl.device("emulator", check=True, time_limit=120)
