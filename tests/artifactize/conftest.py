import pytest

from tests.support.s3 import FakeS3


@pytest.fixture
def bucket():
    with FakeS3() as s3, s3.as_default_storage():
        yield s3
