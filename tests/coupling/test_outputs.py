import numpy as np
import pytest

from asktell_dmo.coupling.outputs import Limit, Outputs


@pytest.mark.parametrize("limit", [("=>", 1), ("<=", float("nan"))])
def test_invalid_limit_raises(limit):
    with pytest.raises(ValueError, match="expected"):
        Limit("heat", *limit)


def test_conversion_to_constraints_is_reversible():
    limits = [Limit("flow", "==", 2), Limit("heat", "<=", 80), Limit("heat", ">=", 20)]
    outputs = Outputs(["cost"], limits)
    values = outputs.to_kernel(np.array([[5.0, 3.0, 70.0]]))
    assert values.tolist() == [[5, -10, -50, 1]]
    assert outputs.from_kernel(values).tolist() == [[5, 3, 70]]
