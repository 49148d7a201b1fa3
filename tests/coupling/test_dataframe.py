import numpy as np

from asktell_dmo.coupling import run, to_frame
from tests.coupling.subprocess_helpers import make_state


def test_frame_has_named_columns_and_ids():
    state = run(make_state(), lambda point: [point["flow"], -point["flow"], -1], 20).state
    frame = to_frame(state.front, state.space)
    assert list(frame) == ["flow", "pumps", "cost", "noise", "heat"]
    assert frame.pumps.dtype == np.int64
    assert frame.loc[state.choose().id, "noise"] == state.choose().f[1]
