import pytest


@pytest.fixture(autouse=True)
def with_the_demo_spec(demo_spec):
    return demo_spec
