import pytest
from support.reports import make_run

from auditlang.api.reports import report


@pytest.fixture(scope="session")
def sample_run(tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session")
def sample(sample_run):
    return report(sample_run)
