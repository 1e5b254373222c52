import pytest

from tests.support.cameras import Watcher


@pytest.fixture
def watch(cleanup):
    def start(source, **settings):
        watcher = Watcher(source, **settings)
        cleanup(watcher.process.close)
        return watcher

    return start
