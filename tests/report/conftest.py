import pytest

from tests.report.made_up import Suite, whole_paper


@pytest.fixture
def suite(tmp_path):
    return Suite(tmp_path)


@pytest.fixture(scope="session")
def paper(tmp_path_factory):
    """Every output, built once: MNIST has three seeds (MIR one, GSS none), the rest none."""

    def seeds(method, benchmark):
        return {"mir": 1, "gss": 0}.get(method, 3) if benchmark.endswith("-mnist") else 0

    built = whole_paper(tmp_path_factory.mktemp("paper"), seeds)
    built.build(*built.manifest.experiments, "report")
    return built


@pytest.fixture
def untrained(tmp_path):
    """Every experiment at a small scale, with no run stored."""
    planned = whole_paper(tmp_path, lambda *_: 0)
    planned.manifest.scale_note = "Small scale."
    return planned
