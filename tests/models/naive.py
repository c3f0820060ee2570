"""Slow, obvious versions of SEISMIC and WeSeer, straight from the formulas. Event 0 is the post."""

import math
from itertools import pairwise

from scipy.integrate import quad

EDGES = [60 * m for m in (0, 10, 20, 40, 60, 90, 120, 150, 180, 240, 300, 360, 480, 600, 720, 960)]
EDGES += range(72_000, 40 * 86_400, 14_400)


def pdf(s, kernel):
    c = kernel.theta / (kernel.cutoff * (1 + kernel.theta))
    return c if s <= kernel.cutoff else c * (s / kernel.cutoff) ** -(1 + kernel.theta)


def survival(s, kernel):
    if s <= kernel.cutoff:
        return 1 - s * pdf(0, kernel)
    return pdf(s, kernel) * s / kernel.theta


def window_start(times, t):
    start = t - min(max(t / 2, 300), 7200)
    before = [time for time in times if time < t]
    if before and sum(time >= start for time in before) < 5:
        return before[-6] if len(before) >= 6 else before[0]
    return start


def infectiousness(times, degrees, t, kernel, start=None):
    start = window_start(times, t) if start is None else start
    top = sum((time - start) / (t - start) for time in times[1:] if start <= time < t)
    if top == 0:
        return 0.0
    bottom = 0.0
    for time, degree in zip(times, degrees, strict=True):
        if time < t:
            lowest = max(time, start)
            cuts = sorted(
                {lowest, t, *(x for k in range(20) if lowest < (x := time + kernel.cutoff * 2**k) < t)}
            )
            for low, high in pairwise(cuts):
                part = quad(
                    lambda s, time=time: (s - start) / (t - start) * pdf(s - time, kernel),
                    low,
                    high,
                    epsabs=0,
                )
                bottom += degree * part[0]
    return top / bottom if bottom else math.nan


def remaining(times, degrees, t, kernel):
    return sum(n * survival(t - time, kernel) for time, n in zip(times, degrees, strict=True) if time <= t)


def speed_factor(times, t):
    def count(low, high):
        return sum((low < time or low <= 0) and time <= high for time in times[1:])

    frames = list(pairwise(EDGES))
    low, high = next(frame for frame in frames if t <= frame[1])
    now = count(t - (high - low), t)
    highest = max([now, *(count(*frame) for frame in frames if frame[1] <= t)])
    return now / highest if highest else 0.0


def forecast(model, times, degrees, t, kernel, mean_degree=140):
    p = infectiousness(times, degrees, t, kernel)
    if model != "seismic":
        p *= speed_factor(times, t)
    if model == "weseer" and p > 0:
        mean_degree = min(mean_degree, 0.9 / p)
    if p * mean_degree >= 1:
        return math.inf
    observed = sum(time <= t for time in times[1:])
    return observed + p * remaining(times, degrees, t, kernel) / (1 - p * mean_degree)
