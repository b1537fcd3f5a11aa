import os
from pathlib import Path

import pytest


@pytest.fixture
def keep(request):
    """Saves a run's output in $CMT_KEEP, for a person to read."""

    def save(text):
        if "CMT_KEEP" in os.environ:
            folder = Path(os.environ["CMT_KEEP"])
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{request.node.name}.txt").write_text(text)

    return save
