"""What every benchmark shares: its options, timers, and the line that sets a figure beside its target."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

RIPPLECAST = (sys.executable, "-m", "ripplecast")

# Linux starts a child's peak memory at its parent's, so a small process in between does the measuring.
_WATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float


def parser(description: str | None) -> argparse.ArgumentParser:
    """The options of every benchmark."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--scale", type=float, default=1.0, help="shrink or grow the inputs")
    options.add_argument("--data", type=Path, help="a folder of real event tables, as Parquet")
    options.add_argument(
        "--cache",
        type=Path,
        default=Path(tempfile.gettempdir()) / "ripplecast-benchmarks",
        help="where generated inputs are kept between runs",
    )
    return options


def best_of(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several timed calls, in seconds, after one untimed call that compiles."""
    work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def run(*command: object, env: Mapping[str, str] | None = None) -> Cost:
    """The wall time and peak memory of a command in a process of its own."""
    done = subprocess.run(
        [sys.executable, "-c", _WATCH, *map(str, command)],
        capture_output=True,
        text=True,
        # An installed package has its bytecode.
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "", **(env or {})},
    )
    if done.returncode:
        failure = subprocess.CalledProcessError(done.returncode, command, stderr=done.stderr)
        failure.add_note(done.stderr)
        raise failure
    seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9)


def best_run(*command: object, repeats: int = 3) -> Cost:
    """The quickest of several runs. A virtual machine can take seconds to hand out memory for the first."""
    return min((run(*command) for _ in range(repeats)), key=lambda cost: cost.seconds)


def report(
    what: str, value: float, unit: str = "", *, at_most: float | None = None, at_least: float | None = None
) -> None:
    """Print a figure, and whether it meets its target."""
    verdict = ""
    if at_most is not None:
        verdict = f"at most {at_most:,g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"at least {at_least:,g}: {'met' if value >= at_least else 'MISSED'}"
    figure = f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
    print(f"{what:<72}{figure:>12} {unit:<10}{verdict}", flush=True)
