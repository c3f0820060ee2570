import numpy as np
import polars as pl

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
