import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.study.plots import plot_front, plot_motion, plot_path
from asktell_dmo.study.reporting.figures import encode_png

NAMES = ["$cost <b>", "$/h", "noise", "wear", "risk"]


def generate_states(objective_count):
    space = dmo.Space(0, np.ones(objective_count), objectives=NAMES[:objective_count])
    state = dmo.start(space, "nsga2", population=12, seed=1)
    for k in range(3):
        state, batch = state.notify_change().ask()
        state = state.tell(batch, batch.x / batch.x.sum(axis=1, keepdims=True) + k)
        yield state


@pytest.mark.parametrize("objective_count", [1, 2, 3, 5])
def test_fronts_of_any_dimension_are_plotted_with_objective_names(objective_count):
    states = list(generate_states(objective_count))
    states.append(states[-1].notify_change())
    chosen = [state.choose() if len(state.front) else None for state in states]
    figures = [
        plot_front(states[0], chosen=chosen[0]),
        plot_motion(states),
        plot_path(states, chosen),
    ]
    for figure in [*figures, plot_front(states[-1])]:
        assert encode_png(figure)
        axes = figure.axes[0]
        assert (axes.get_xlabel() or axes.get_xticklabels()[0].get_text()).startswith(NAMES[0])
    assert np.array_equal(
        figures[2].axes[2].lines[1].get_ydata()[:3], [point.f[0] for point in chosen[:3]]
    )


def test_fronts_with_different_objective_counts_raise():
    with pytest.raises(dmo.ArgumentError, match="fronts"):
        plot_motion([next(generate_states(2)), next(generate_states(3))])


def test_states_and_fronts_print_as_tables():
    state = next(generate_states(2))
    title, header, first, *other_lines = repr(state.front).splitlines()
    best = state.front[0]
    assert (title, header.split()) == ("12 solutions", ["id", "$cost", "<b>", "$/h", "x0", "x1"])
    assert list(map(float, first.split())) == pytest.approx([best.id, *best.f, *best.x], rel=1e-4)
    assert len(other_lines) == 10
    assert str(state).splitlines()[:2] == [repr(state), header]
    for value in (state, state.front[:3]):
        assert "<th>$cost &lt;b&gt;</th>" in value._repr_html_()
