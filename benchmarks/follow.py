"""`serve --follow` on three simulated days from a stand-in for Jetstream: its rate, and its memory."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.live import serving
from benchmarks.measure import parser, report
from tests.live.jetstream import NSID, POST, REPOST, V2, StandIn

PER_SECOND, USERS = 20, 1_000_000
"""At --scale 1 the simulated network sends 20 messages a second, 5.2 million in three days."""
_POSTS, _DELETES = 0.55, 0.02


def simulated_hours(first: float, per_second: float, days: int) -> Iterator[pl.Series]:
    """Messages of version 2, of a realistic length. Reposts come minutes to hours late, with a heavy tail."""
    rng, size = np.random.default_rng(0), round(per_second * 3_600)
    words = pl.Series(["".join(rng.choice(list("etaoinshrdlucm"), rng.integers(2, 9))) for _ in range(5_000)])

    def address(post: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        author = (post.hash() % USERS).hash().cast(pl.String).str.pad_start(24, "a")
        return "did:plc:" + author, "p" + post.cast(pl.String).str.zfill(12)

    for hour in range(24 * days):
        seq = np.arange(hour * size, (hour + 1) * size)
        # Of each hundred messages the first are posts, so any earlier post can be named by arithmetic.
        back = seq - (rng.lognormal(7, 1.6, size) * per_second).astype(int) - 100
        step = 2 ** np.minimum(rng.geometric(0.45, size) - 1, round(np.log2(per_second * 36)))
        target = np.maximum(back, 0) // 100 // step * step * 100 + rng.geometric(0.1, size).clip(1, 50) - 1
        table = pl.DataFrame(
            {
                "seq": seq,
                "target": np.minimum(target, seq),
                "time": pl.Series(((first + seq / per_second) * 1e6).astype(np.int64)).cast(
                    pl.Datetime("us")
                ),
                "text": words.gather(rng.integers(0, len(words), 20 * size))
                .reshape((size, 20))
                .arr.join(" "),
            }
        )
        place, seen = pl.col("seq") % 100, pl.col("time").dt.to_string("%FT%T%.6fZ")
        is_post, is_delete = place < 100 * _POSTS, place >= 100 * (1 - _DELETES)
        user, key = address(pl.when(is_delete).then("target").otherwise("seq"))
        author, post = address(pl.col("target"))
        cid = "bafyrei" + pl.concat_str(pl.col("seq").hash(k).cast(pl.String) for k in range(3))
        created = '"operation":"create","cid":"' + cid + '","record":{"createdAt":"' + seen + '","$type":"'
        subject = f'{REPOST}","subject":{{"cid":"' + cid + '","uri":"at://' + author + f"/{POST}/" + post
        body = (
            pl.when(is_delete)
            .then(pl.lit(f'"collection":"{POST}","operation":"delete"'))
            .when(is_post)
            .then(
                f'"collection":"{POST}",'
                + created
                + f'{POST}","langs":["en"],"text":"'
                + pl.col("text")
                + '"}'
            )
            .otherwise(f'"collection":"{REPOST}",' + created + subject + '"}}')
        )
        head = f'{{"$type":"message","payload":{{"$type":"{NSID}#commit","seq":' + pl.col("seq").cast(
            pl.String
        )
        names = ',"did":"' + user + '","time":"' + seen + '","witnessedAt":"' + seen + '","rkey":"' + key
        yield table.select(
            (head + names + '","rev":"3l3qo2vutsw2b",' + body + "}}").cast(pl.Binary)
        ).to_series()


class Firehose(StandIn):
    """Sends the days as fast as they are taken, framed in bulk so that it costs the machine little."""

    def __init__(self, first: float, per_second: float, days: int) -> None:
        super().__init__()
        self.hours, self.began = simulated_hours(first, per_second, days), 0.0

    def send(self, connection, *_) -> None:  # type: ignore[no-untyped-def]
        self.began = self.began or time.perf_counter()
        for messages in self.hours:
            for part in messages.to_frame().iter_slices(1_000):
                frames = b"".join(
                    b"\x81\x7e" + len(each).to_bytes(2) + each for each in part.to_series().to_list()
                )
                with connection.protocol_mutex:
                    connection.socket.sendall(frames)
                time.sleep(0)
        self._closing.wait()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--days", type=int, default=3, help="the store is full from the third day on")
    options = arguments.parse_args()
    days = options.days
    options.cache.mkdir(parents=True, exist_ok=True)
    per_second, span = PER_SECOND * options.scale, days * 86_400
    first = time.time() - span
    with (
        tempfile.TemporaryDirectory(dir=options.cache) as folder,
        Firehose(first, per_second, days) as feed,
        serving(Path(folder), "--follow", feed.address + V2) as server,
    ):
        peaks, day, backlog = [0.0] * days, 0.0, 0.0
        while day < days - 200 / per_second / 86_400:
            time.sleep(0.5)
            day = max(server.metric("ripplecast_feed_time_seconds") - first, 0) / 86_400
            today = min(int(day), days - 1)
            peaks[today] = max(peaks[today], server.process.memory_info().rss / 1e9)
            backlog = max(backlog, server.metric("ripplecast_events_backlog"))
        seconds = time.perf_counter() - feed.began
        assert len(feed.requests) == 1, "The connection failed."
        report(
            f"{per_second * span:,.0f} simulated messages, stored and ranked",
            per_second * span / seconds,
            "a second",
            at_least=20_000,
        )
        report(
            "the same, per CPU second of the server",
            per_second * span / sum(server.process.cpu_times()[:2]),
            "a second",
        )
        rankings = server.metric("ripplecast_ranking_seconds_count")
        report(
            f"mean of {rankings:.0f} rankings",
            server.metric("ripplecast_ranking_seconds_sum") / rankings,
            "s",
        )
        report("largest backlog of the ranking", backlog, "events")
        for number, peak in enumerate(peaks, 1):
            report(f"peak memory on day {number}", peak, "GB")
        report(
            "peak memory on the last day over the day before", peaks[-1] / peaks[-2], "times", at_most=1.15
        )
        size = sum(path.stat().st_size for path in Path(folder).rglob("*.parquet"))
        report("disk at the end", size / 1e9, "GB")


if __name__ == "__main__":
    main()
