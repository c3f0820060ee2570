"""Every feature that takes a log, through Python, the command line and HTTP, on each shape at three sizes.

A cell is seconds / peak GB of the process. The last column is the growth in time from the usual size to ten
times that. A feature that a shape cannot support, such as a size fit to one cascade, is shown as refused.
"""

import logging
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import httpx
import psutil

import ripplecast as rc
from benchmarks.measure import RIPPLECAST, Cost, parser, run
from benchmarks.shapes import SHAPES, first_id, shaped_log
from benchmarks.web import serving

SIZES = (10_000, 300_000, 3_000_000)
NOW, AGE = "2026-03-10", 6 * 86_400

Costs = dict[str, Cost | None]


@contextmanager
def measuring(costs: Costs, name: str, process: psutil.Process) -> Iterator[None]:
    """Record the block's time, and the process's highest memory meanwhile."""
    done, peaks = threading.Event(), [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.01):
            peaks.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    try:
        yield
        costs[name] = Cost(time.perf_counter() - started, max(peaks) / 1e9)
    except rc.RipplecastError:
        costs[name] = None
    finally:
        done.set()


def through_python(path: Path, post: str, scratch: Path) -> Costs:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as child:
        child.submit(_python, shaped_log("usual", SIZES[0], path.parent), first_id("usual"), scratch).result()
        return child.submit(_python, path, post, scratch).result()


def _python(path: Path, post: str, scratch: Path) -> Costs:
    logging.disable()
    costs: Costs = {}
    with measuring(costs, "read", psutil.Process()):
        log = rc.read(path)
    features: dict[str, Callable[[rc.Cascades], object]] = {
        "inspect": rc.inspect,
        "convert": lambda log: rc.convert(log, scratch / "events.parquet"),
        "forecast": lambda log: rc.forecast(log, now=NOW),
        "forecast --at": lambda log: rc.forecast(log, "10m,1h"),
        "forecast weseer": lambda log: rc.forecast(log, "10m,1h,1d", model="weseer"),
        "forecast weseer auto": lambda log: rc.forecast(log, "1h", model="weseer", mean_degree="auto"),
        "rank": lambda log: rc.rank(log, now=NOW),
        "forecast, 3 horizons": lambda log: rc.total(rc.forecast(log, now=NOW, horizon="6h,1d,7d")),
        "curve": lambda log: rc.curve(log, post, "4h"),
        "features": lambda log: rc.features(log, "1h"),
        "compare": lambda log: rc.compare({"a": log, "b": log}),
        "triage": lambda log: rc.triage(log, now=NOW),
        "train": rc.train,
        "evaluate": lambda log: rc.evaluate(log, horizon="12h"),
        "timeline": lambda log: rc.timeline(log, post),
        "what_if": lambda log: rc.what_if(log, post, "4h"),
        "trees": rc.trees,
        "spreaders": rc.spreaders,
        "fit rrt": rc.fit_rrt,
        "fit sizes": rc.fit_sizes,
        "fit kernel": rc.fit_kernel,
    }
    for name, feature in features.items():
        with measuring(costs, name, psutil.Process()):
            # A copy, so that no feature is served by what another has cached.
            feature(replace(log))
    return costs


def through_the_command_line(path: Path, post: str, scratch: Path) -> Costs:
    table = "-o", scratch / "table.parquet"
    commands = {
        "inspect": (),
        "convert": table,
        "forecast": ("--now", NOW, *table),
        "rank": ("--now", NOW),
        "train": ("-o", scratch / "model.json"),
        "evaluate": ("--horizon", "12h"),
        "curve": ("--post", post, "--at", "4h", "--plot", scratch / "curve.png"),
        "features": ("--at", "1h", *table),
        "triage": ("--now", NOW),
        "trees": table,
        "spreaders": (),
        "fit rrt": (),
        "fit sizes": (),
        "fit kernel": (),
        "ingest": ("--store", scratch / "store"),
    }
    costs: Costs = {}
    for name, options in commands.items():
        try:
            costs[name] = run(*RIPPLECAST, *name.split(), path, *options)
        except subprocess.CalledProcessError as failure:
            if "Traceback" in failure.stderr:
                raise
            costs[name] = None
    return costs


def through_http(path: Path, post: str, _scratch: Path) -> Costs:
    one = {"id": post, "age": AGE}
    requests = {
        "ranking": {"now": NOW},
        "ranking.xlsx": {"now": NOW},
        "ranking/replay": {},
        "posts": {"search": "p1"},
        "post": {"id": post, "now": NOW},
        "post/answer": one | {"at": AGE},
        "post/usual": one | {"at": AGE},
        "post/forecasts": one,
        "post/tries": one | {"initial": 45},
        "post/timeframe": one | {"at": 14_400},
        "post/tree": one,
        "evaluation": {},
        "structure": {},
    }
    costs: Costs = {}
    with serving("serve", path) as address, httpx.Client(base_url=f"{address}api/", timeout=600) as client:
        server = next(child for child in psutil.Process().children() if "serve" in child.cmdline())
        for route, parameters in requests.items():
            with measuring(costs, route, server):
                while (answer := client.get(route, params=parameters)).status_code == 202:
                    time.sleep(0.05)
                if answer.status_code == 400:
                    raise rc.RipplecastError(answer.text)
                answer.raise_for_status()
    return costs


INTERFACES = {"python": through_python, "cli": through_the_command_line, "http": through_http}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    options.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    arguments = options.parse_args()
    sizes = [SIZES[0], *(int(size * arguments.scale) for size in SIZES[1:])]
    for shape in arguments.shapes:
        for interface in arguments.interfaces:
            columns = []
            for size in sizes:
                with tempfile.TemporaryDirectory() as scratch:
                    log = shaped_log(shape, size, arguments.cache)
                    columns.append(INTERFACES[interface](log, first_id(shape), Path(scratch)))
            print(f"\n{f'{shape}, {interface}':<24}" + "".join(f"{f'{size:,} events':>20}" for size in sizes))
            for name in columns[0]:
                costs = [column[name] for column in columns]
                cells = [
                    f"{cost.seconds:.2f} / {cost.gigabytes:.2f}" if cost else "refused" for cost in costs
                ]
                growth = f"{costs[2].seconds / costs[1].seconds:8.1f}x" if costs[1] and costs[2] else ""
                print(f"{name:<24}" + "".join(f"{cell:>20}" for cell in cells) + growth, flush=True)


if __name__ == "__main__":
    main()
