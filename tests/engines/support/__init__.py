import pytest

pytest.register_assert_rewrite("support.agreement", "support.histories")
