import numpy as np
import pytest

import asktell_dmo as dmo

SIMPLEX = dmo.Space(0, [1] * 3, linear=([1, 1, 1], 1, 1))
INTEGER = dmo.Space(0, [5], integers=[0])
ROUNDED = {
    "float32": (dmo.Space(0, [1.2]), [float(np.float32(1.2))]),
    "six digits": (dmo.Space(0, [2000 / 3]), [666.667]),
    "six decimals": (dmo.Space([0.01 / 3], 1), [0.003333]),
    "fixed": (dmo.Space([1 / 3], [1 / 3]), [0.333333]),
    "integer": (INTEGER, [2.9999999]),
    "equality": (SIMPLEX, [0.333333] * 3),
    "large equality": (dmo.Space(0, [110] * 3, linear=([1, 1, 1], 301, 301)), [100.333] * 3),
}
INVALID = {
    "bound": (dmo.Space(0, [1.2]), [1.2001], "from 0.0 to 1.2 for variable 'x0', got 1.2001"),
    "tiny range": (dmo.Space(0, [1e-7]), [2e-7], "variable 'x0'"),
    "narrow range": (dmo.Space(1e6, [1e6 + 1]), [1e6 + 3], "variable 'x0'"),
    "integer": (INTEGER, [2.5], "an integer"),
    "equality": (SIMPLEX, [0.333] * 3, "linear constraints"),
    "nan": (SIMPLEX, [np.nan] * 3, "got nan"),
    "infinite": (SIMPLEX, [np.inf] * 3, "got inf"),
}


@pytest.mark.parametrize(("space", "x"), ROUNDED.values(), ids=ROUNDED)
def test_a_rounded_point_is_accepted(space, x):
    state, batch = dmo.start(space, "nsga2", seed=1).suggest([x]).ask()
    for point in (batch.x[0], state.tell(batch, [1, 2], x=[x]).choose().x):
        assert point == pytest.approx(x, rel=1e-3)
        assert ((point >= space.lower) & (point <= space.upper)).all()
        assert (point[space.integer_mask] % 1 == 0).all()


@pytest.mark.parametrize(("space", "x", "message"), INVALID.values(), ids=INVALID)
def test_an_invalid_point_is_reported(space, x, message):
    state, batch = dmo.start(space, "nsga2", seed=1).ask(2)
    with pytest.raises(dmo.ArgumentError, match=message):
        state.suggest([x])
    with pytest.warns(dmo.AdjustmentWarning, match=f"{message}.* for id 0") as warnings:
        state = state.tell(batch, [[0, 0], [1, 1]], x=[x, batch.x[1]])
    assert warnings[0].filename == __file__
    assert (state.evaluations, state.front.ids.tolist()) == (2, [1])
