import pytest


@pytest.mark.parametrize("command", [[], ["forecast"], ["fit", "svfr"]])
def test_a_flag_is_shown_without_a_value(cli, command):
    run = cli(*command, "-h")
    assert "Show this message" in run.out
    assert "<bool>" not in run.out
