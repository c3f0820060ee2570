import pytest
from hypothesis import given
from hypothesis import strategies as st

import ripplecast as rc
from ripplecast.models.seismic.memory import DEFAULT_KERNEL
from tests.logs import cascades, log_of
from tests.models import naive


@given(cascades(most=14), st.sampled_from([600, 900, 1200, 14_400, 86_400]))
def test_what_ifs_equal_recomputing_from_scratch(cascade, t):
    log = log_of(*cascade)
    times, degrees = log.age.tolist(), log.degree.tolist()
    start, factor = naive.window_start(times, t), naive.speed_factor(times, t)
    opens = max(edge for edge in naive.EDGES if edge < t)
    frame = [i for i in range(1, len(times)) if (opens < times[i] or opens == 0) and times[i] <= t]

    def recomputed(kept):
        kept = list(kept)
        return factor * naive.infectiousness(
            [times[i] for i in kept], [degrees[i] for i in kept], t, DEFAULT_KERNEL, start
        )

    found = rc.what_if(log, "a", t)
    assert found["event"].to_list() == frame
    deleted = [recomputed(j for j in range(len(times)) if j != i) for i in frame]
    added = [recomputed(range(i + 1)) for i in frame]
    assert found["deleted_infectiousness"].to_numpy() == pytest.approx(deleted, rel=1e-6, nan_ok=True)
    assert found["added_infectiousness"].to_numpy() == pytest.approx(added, rel=1e-6, nan_ok=True)


def test_leaving_out_a_big_node_raises_the_infectiousness():
    found = rc.what_if(
        log_of([0, 100, 350, 400, 450, 500, 550], [2_000, 1_000, 50, 50, 50, 50, 50]), "a", "10m"
    )
    assert found["big"].to_list() == [True] + [False] * 5
    assert found["deleted_change"][0] > 0 > found["deleted_change"][-1]
    assert (found["deleted_bound"] * found["deleted_infectiousness"]).to_list() == pytest.approx([1] * 6)
