import polars as pl
import pytest

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR
from ripplecast.explain.usual import usual_post
from tests.logs import table


@pytest.fixture(scope="module")
def log():
    """Post k is made on day k and gets k shares an hour later. The odd ones are by "odd"."""
    posts = [
        table([0] + [HOUR + 7] * k, cascade=f"p{k}", posted=k * DAY).with_columns(
            publisher=pl.lit("odd" if k % 2 else f"only {k}")
        )
        for k in range(1, 16)
    ]
    return rc.read(pl.concat(posts))


def usual(log, cascade, horizon=DAY):
    post = log.take([log.index(cascade)])
    return usual_post(log, post, int(post.start[0]), horizon)


def test_it_is_the_median_of_the_publishers_earlier_posts(log):
    found = usual(log, "p13")
    assert (found.publisher, found.posts, found.curve.row(-1)) == ("odd", 6, (DAY, 6))
    assert found.curve.filter(pl.col("age") < HOUR)["count"].max() == 0


@pytest.mark.parametrize(("cascade", "posts", "median"), [("p12", 11, 6), ("p7", 6, 3.5)])
def test_a_publisher_with_too_few_posts_gets_the_logs(log, cascade, posts, median):
    found = usual(log, cascade)
    assert (found.publisher, found.posts, found.curve["count"][-1]) == (None, posts, median)


def test_it_ends_where_too_few_posts_were_known(log):
    assert usual(log, "p8", 7 * DAY).curve["age"][-1] == 3 * DAY
    assert usual(log, "p5").curve.is_empty()
