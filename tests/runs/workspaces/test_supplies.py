from unittest.mock import Mock

import pytest

from runs.workspaces.supplies import Supplies


def test_a_read_is_shared_only_while_workspaces_are_being_filled():
    supplies, read = Supplies(), Mock(side_effect=[OSError, "first", "other", "second"])
    with supplies.in_use():
        with supplies.in_use():
            with pytest.raises(OSError):  # noqa: PT011
                supplies.once("key", read)
            assert supplies.once("key", read) == "first"
        assert (supplies.once("key", read), supplies.once("other", read)) == ("first", "other")
    with supplies.in_use():
        assert supplies.once("key", read) == "second"
