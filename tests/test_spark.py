import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
import psutil
import pytest
from polars.testing import assert_frame_equal

import ripplecast as rc
from benchmarks.cluster import loopback_session
from ripplecast import spark
from ripplecast.io.write import flatten
from tests.models.outside import growth_factor

pytestmark = pytest.mark.xdist_group("spark")

EXAMPLES = Path(__file__).parents[1] / "examples"
OPENING = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("Java is missing, so Spark cannot be tested. Install Java 17 or later.")
    # Three short-lived JVMs would spend most of their time optimising code.
    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    session = loopback_session(tmp_path_factory.mktemp("spark"), java_options=quick)
    # The session's zone is no fact about the log, and must change nothing.
    session.conf.set("spark.sql.session.timeZone", "GMT+8")
    yield session
    session.stop()


@pytest.fixture(scope="module")
def events():
    """A shuffled log in which one cascade has most events, and alone has views, degrees and a title."""
    chance = np.random.default_rng(1)
    sizes = np.r_[60_000, chance.zipf(1.6, 59).clip(max=300) * 3]
    log = rc.simulate_rrt(size=sizes, theta=1.1, rng=1)
    cascade = log.cascade_of_events()
    seconds = np.linspace(40_000, 0, len(sizes))[cascade] + 30 * log.age**0.7
    in_giant = pl.Series(cascade == 0)
    table = log.to_polars().with_columns(
        time=OPENING + pl.Series((seconds * 1e6).astype(np.int64)).cast(pl.Duration("us")),
        action=pl.when(in_giant, pl.int_range(pl.len()) % 3 == 2).then(pl.lit("view")).otherwise("action"),
        degree=pl.when(in_giant).then(pl.Series(chance.integers(1, 500, len(cascade)))),
        title=pl.when(in_giant).then(pl.lit("The big one")),
        parent=pl.when(pl.Series(cascade % 4 != 3)).then("parent"),
    )
    # Some rows come twice, and one post has no row.
    table = pl.concat([table, table.tail(50)]).remove(cascade="simulated-05", action="post")
    return table.sample(fraction=1, shuffle=True, seed=1)


@pytest.fixture(scope="module")
def on_spark(session, tmp_path_factory):
    def load(table):
        folder = tmp_path_factory.mktemp("table")
        for number, part in enumerate(table.iter_slices(len(table) // 2 + 1)):
            part.write_parquet(folder / f"{number}.parquet")
        return session.read.parquet(str(folder))

    return load


@pytest.fixture(scope="module")
def table(on_spark, events):
    return on_spark(events)


def assert_same(result, expected, *order):
    found = pl.DataFrame(result.toArrow())
    assert len(expected) > 0
    assert found.columns == expected.columns
    if order:
        found, expected = found.sort(order), expected.sort(order)
    assert_frame_equal(found.cast(expected.schema), expected, rel_tol=1e-5)


def test_trees_equal_the_local_ones_on_two_executors_that_listen_on_loopback(session, table, events):
    assert_same(spark.trees(table), rc.trees(events), "cascade")
    executors = session.sparkContext._jsc.sc().statusStore().executorList(True)
    busy = [executors.apply(i).id() for i in range(executors.size()) if executors.apply(i).completedTasks()]
    assert sorted(busy) == ["0", "1"]
    sockets = [
        each for child in psutil.Process().children(recursive=True) for each in child.net_connections()
    ]
    assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == "LISTEN"} == {
        "127.0.0.1"
    }


def test_the_self_taught_forecast_equals_the_local_one(table, events):
    expected = rc.forecast(events, "10m,6h", passing=50)
    assert expected["learned_from"].n_unique() > 1
    assert_same(spark.forecast(table, "10m,6h", passing=50), expected, "cascade", "age")


def test_a_trained_model_ranks_as_it_does_locally_at_the_whole_logs_last_moment(table, events):
    now = OPENING + timedelta(hours=12)
    model = spark.train(table, now=now)
    assert model.to_json() == rc.train(events, now=now).to_json()
    assert_same(
        spark.rank(table, 7, model=model, sort="to-come"), rc.rank(events, 7, model=model, sort="to-come")
    )


def test_a_time_of_day_lies_on_the_whole_logs_last_day(table, events):
    options = {"now": "00:00", "model": "weseer"}
    assert_same(spark.forecast(table, **options), rc.forecast(events, **options), "cascade")


def test_training_draws_whole_cascades_for_its_sample(table, events):
    assert 30 < spark.train(table, now="2026-03-09", sample=len(events) * 3 // 4).cascades < 57


def test_numbers_are_ages_in_every_part_if_they_are_so_in_the_whole(on_spark):
    # Only the first file holds a 0, and the second spells the ids as pandas would.
    ids = [str(number % 5) + ".0" * (number > 50) for number in range(100)]
    rows = pl.DataFrame({"post_id": ids, "sent.at": np.arange(100) * 7.5})
    options = {"columns": {"time": "sent.at"}}
    expected = rc.forecast(rc.read(rows, **options), model="weseer", mean_degree=20)
    assert_same(
        spark.forecast(on_spark(rows), model="weseer", mean_degree=20, **options), expected, "cascade"
    )


def test_the_order_of_day_and_month_is_settled_by_the_whole_table(on_spark, caplog):
    times = ["03/04/2026 09:00", "03/04/2026 09:05", None, "03/04/2026 09:07", "13/04/2026 09:00"]
    rows = pl.DataFrame({"cascade": list("aaaab"), "time": times})
    result = spark.forecast(on_spark(rows), model="prior")
    assert "Set aside (1): no time" in caplog.text
    assert_same(result, rc.forecast(rows, model="prior"), "cascade")


def test_what_cannot_be_used_is_refused_on_the_driver(on_spark, table):
    with pytest.raises(rc.RipplecastError, match='no "time" column'):
        spark.trees(table.drop("time"))
    with pytest.raises(rc.RipplecastError, match="Join or filter"):
        spark.rank(table, posts="posts.csv")
    with pytest.raises(rc.RipplecastError, match="degree cannot be negative"):
        spark.trees(on_spark(pl.DataFrame({"cascade": ["a"], "time": [OPENING], "degree": [-5]})))
    with pytest.raises(rc.RipplecastError, match="layout messages"):
        spark.trees(on_spark(pl.DataFrame({"tweet_id": ["b"], "retweeted_id": ["a"], "time": [OPENING]})))
    stated = pl.DataFrame({"tweet_id": ["b"], "retweeted_id": ["a"], "action": ["share"], "time": [OPENING]})
    with pytest.raises(rc.RipplecastError, match="layout messages"):
        spark.trees(on_spark(stated))
    assert spark.forecast(on_spark(stated.with_columns(cascade="retweeted_id")), model="prior").count() == 1


@pytest.mark.parametrize("model", ["seismic-tuned", growth_factor()], ids=["seismic-tuned", "outside"])
def test_any_model_that_learns_forecasts_as_it_does_locally(table, events, model):
    options = {"at": "10m", "horizon": "1h", "model": model}
    found = pl.DataFrame(spark.forecast(table, **options).toArrow()).sort("cascade")
    expected = rc.forecast(events, **options).sort("cascade")
    assert expected["forecast"].gt(expected["observed"]).any()
    np.testing.assert_allclose(found["forecast"], expected["forecast"])


@pytest.fixture(scope="module")
def totals():
    return (
        flatten(rc.read(EXAMPLES / "totals.csv"))
        .drop("action")
        .with_columns(cs.datetime().dt.convert_time_zone("UTC"))
    )


def test_totals_rank_by_any_measure_as_they_do_locally(on_spark, totals):
    options = {"model": "prior", "measure": "Views", "horizon": ["1d", "7d"]}
    assert_same(spark.rank(on_spark(totals), 5, **options), rc.rank(totals, 5, **options))


def test_increases_are_told_from_the_whole_table(session, totals):
    increases = totals.select(
        "cascade",
        "time",
        "post_time",
        (pl.col("likes") - pl.col("likes").shift(fill_value=0)).over("cascade"),
    )
    # Made in memory, the table goes through the JVM, and its instants come with the session's zone.
    table = session.createDataFrame(increases.sort("time").to_arrow())
    expected = rc.forecast(totals.select(increases.columns), "3h", model="prior")
    assert_same(spark.forecast(table, "3h", model="prior"), expected, "cascade")


def test_coarse_times_and_the_posts_own_columns_hold_in_every_bucket(on_spark, events):
    hourly = events.remove(action="view").select(
        "cascade", "action", pl.col("time").dt.truncate("1h"), desk=pl.col("cascade").str.tail(1)
    )
    expected = rc.forecast(hourly, features=["desk"])
    assert "read_age" in expected
    assert_same(spark.forecast(on_spark(hourly), features=["desk"]), expected, "cascade")


def test_times_that_spark_may_have_read_in_another_zone_are_refused(session):
    rows = pl.DataFrame({"cascade": "p", "time": [datetime(2026, 3, 4, 9), datetime(2026, 3, 4, 9, 5)]})
    table = session.sql(
        "SELECT 'p' AS cascade, explode(array(TIMESTAMP '2026-03-04 09:00', "
        "TIMESTAMP '2026-03-04 09:05')) AS time"
    )
    options = {"now": "2026-03-04 18:00", "model": "prior"}
    with pytest.raises(rc.RipplecastError, match="timeZone to Europe/Paris"):
        spark.forecast(table, timezone="Europe/Paris", **options)
    found = spark.forecast(table, timezone="Asia/Shanghai", **options)
    assert_same(found, rc.forecast(rc.read(rows, timezone="Asia/Shanghai"), **options))
    assert found.first()["age"] == 32_400


def _shares(posts=40, each=5):
    number = pl.int_range(posts * each)
    return pl.select(
        cascade=pl.format("p{}", number // each),
        time=OPENING + pl.duration(seconds=number * 61),
        user=pl.format("u{}", number),
    )


NONSENSE = {
    "ids_taken": pl.concat(
        _shares(8, 1).with_columns(action=pl.lit("post"), user=pl.lit(poster)) for poster in "ab"
    ),
    "no_shares": _shares(200, 1).rename({"cascade": "post_id"}),
    "all_at_age_zero": _shares().with_columns(pl.col("time").first().over("cascade")),
    "dates_in_1970": _shares().with_columns(time=90_000_000 + pl.int_range(200) * 61),
    "mostly_repeats": pl.concat([_shares()] * 3).rename({"user": "uid"}).with_columns(fan=pl.int_range(600)),
    "mostly_unusable": _shares().with_columns(post_time=pl.col("time").max().over("cascade")),
    "no_post_times": _shares().select("cascade", "time", views=pl.int_range(1, 201) * 7),
}


@pytest.mark.parametrize("code", NONSENSE)
def test_a_log_that_makes_no_sense_is_refused_in_the_words_of_one_machine(on_spark, code):
    with pytest.raises(rc.RipplecastError) as local:
        rc.read(NONSENSE[code])
    with pytest.raises(rc.RipplecastError) as found:
        spark.forecast(on_spark(NONSENSE[code]), model="prior")
    assert found.value.message.code == local.value.message.code == code
    assert str(found.value)[:70] == str(local.value)[:70]


@pytest.mark.parametrize("sample", [100, 1_000])
def test_no_model_is_trained_on_a_log_that_makes_no_sense(on_spark, sample):
    with pytest.raises(rc.RipplecastError, match="200 rows make 200 separate posts"):
        spark.train(on_spark(NONSENSE["no_shares"]), sample=sample)


def test_a_bucket_of_lone_posts_is_no_fault_and_repairs_are_counted_over_all(on_spark, caplog):
    shared = _shares(1, 4).with_columns(cascade=pl.lit("shared"))
    rows = pl.concat([_shares(60, 1), shared, shared.tail(2)]).rename({"cascade": "post_id"})
    found = spark.forecast(on_spark(rows), model="prior")
    assert caplog.text.count("Repaired (2): a repeated row") == 1
    assert_same(found, rc.forecast(rows, model="prior"), "cascade")


def test_a_stand_in_for_a_model_is_named_on_the_driver(on_spark, caplog):
    spark.forecast(on_spark(_shares()), model=growth_factor())
    assert caplog.text.count("a stand-in made those forecasts") == 1


def test_parents_that_only_name_the_poster_are_found_though_no_bucket_has_stars_enough(on_spark, caplog):
    poster = pl.col("user").first().over("cascade")
    rows = _shares(11).with_columns(parent=pl.when(pl.col("user") != poster).then(poster))
    found = spark.trees(on_spark(rows))
    assert caplog.text.count("the trees have no shapes") == 1
    assert found.filter("depth IS NULL").count() == 11


def test_a_column_that_names_no_user_is_not_taken_for_the_parent(on_spark):
    rows = _shares().with_columns(via=pl.format("app{}", pl.int_range(200) % 3))
    assert_same(spark.trees(on_spark(rows)), rc.trees(rows), "cascade")
