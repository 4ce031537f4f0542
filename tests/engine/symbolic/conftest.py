import pytest

from engine.symbolic.jobs import shared_service


@pytest.fixture
def service():
    return shared_service()
