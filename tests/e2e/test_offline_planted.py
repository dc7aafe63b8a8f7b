"""`make test` plants no bugs, but their edits must keep up with the source."""

import pytest

from tests.cluster.usher import ROOT
from tests.faults.bugs import BUGS

pytestmark = pytest.mark.offline


def test_every_planted_bug_still_changes_its_source():
    for bug in BUGS:
        assert bug.apply() != (ROOT / "src" / bug.source).read_text(), bug.name
