import os

import pytest
import torch

os.environ["ODDL_OFFLINE"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)


def pytest_addoption(parser):
    parser.addoption(
        "--store-snapshots",
        action="store_true",
        help="store snapshots for revisions that have none",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one worker."""
    for item in items:
        subject = getattr(item, "callspec", None) and item.callspec.params.get("subject")
        if subject:
            item.add_marker(pytest.mark.xdist_group(str(subject[0])))
        if "paper" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("the made-up paper"))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def real_data():
    if not os.environ.get("ODDL_DATA"):
        pytest.skip("needs the full data sets: set ODDL_DATA")
