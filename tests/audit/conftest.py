from functools import partial

import pytest
from support.audits import audit_of


@pytest.fixture
def audited(tmp_path, monkeypatch):
    return partial(audit_of, tmp_path, monkeypatch)
