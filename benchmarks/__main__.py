"""Run every benchmark but `accuracy` in turn, each in a process of its own."""

import subprocess
import sys

from benchmarks.measure import parser

BENCHMARKS = (
    *("forecasting", "reading", "totals", "ripple", "default_path", "structure", "comparison", "diffusion"),
    *("web", "post_page", "live", "follow", "spark", "sweep"),
)

names = (*BENCHMARKS, "sums") if parser(__doc__).parse_args().data else BENCHMARKS
failed = []
for name in names:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *sys.argv[1:]]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
