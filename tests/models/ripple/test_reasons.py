import numpy as np
import polars as pl
import pytest

import ripplecast as rc
from ripplecast.models.ripple.reasons import explain, without_missing


def test_a_missing_value_is_not_credited_and_an_uncompared_post_is_not_called_ordinary():
    posts = pl.DataFrame({"topic": [None, "sport"], "length": [np.nan, 5.0]})
    evidence = pl.DataFrame(
        {"versus_usual": np.nan, "recent_part": np.nan, "feature:topic": [3.0, 3.0], "feature:length": 2.0}
    )
    assert explain(without_missing(evidence, posts, np.array([1, 0])), "shares")["reason"].to_list() == [
        "Pushed up by its topic (×3.0) and its length (×2.0).",
        "Too little is known to compare it with other posts.",
    ]


def test_a_large_post_is_pushed_up_by_its_size_about_in_proportion(trained, stream):
    table = rc.forecast(stream, "1h", model=trained, reasons=True).explode("factors").unnest("factors")
    size = table.filter(code="size")
    assert ((size["push"] > 1) == (size["versus_usual"] > 1)).all()
    large = size.filter(pl.col("versus_usual") > 5)
    assert len(large) > 10
    assert (large["push"].log() / large["versus_usual"].log()).median() == pytest.approx(1, abs=0.5)


def test_no_factor_contradicts_the_words_before_it():
    evidence = pl.DataFrame(
        {
            "versus_usual": [0.1, 1, 4],
            "recent_part": [0.0, np.nan, np.nan],
            "size": 3.0,
            "momentum": [2.0, 1, 1],
        }
    )
    assert explain(evidence, "shares")["reason"].to_list() == [
        "10% of the usual post at this age. Its shares have all but stopped.",
        "About usual for its age.",
        "4.0× the usual post at this age. Pushed up by its size for its age (×3.0).",
    ]
