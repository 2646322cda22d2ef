"""A command that one test runs in this process leaves nothing behind for the next."""

import logging
import os

import pytest

BEFORE = os.environ.get("HF_HUB_DISABLE_TELEMETRY")


@pytest.mark.parametrize("turn", [1, 2])
def test_the_environment_and_the_logger_are_as_they_were(advqa, turn):
    assert os.environ.get("HF_HUB_DISABLE_TELEMETRY") == BEFORE
    assert logging.getLogger("advqa").propagate
    advqa("--help")
