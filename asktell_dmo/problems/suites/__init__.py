"""The published suites' formulas, in their papers' symbols.

The symbols are t for time, s for the position along the front, G = sin(pi t / 2), A = |G|, and
D for the distance function, which the papers call g.
"""

from asktell_dmo.problems.suites import dcf, dcmop, dcp, df_curves, df_surfaces, fda, pps
from asktell_dmo.problems.suites.definition import Definition

DEFINITIONS: dict[str, Definition] = {
    name: definition
    for suite in (fda, pps, df_curves, df_surfaces, dcmop, dcf, dcp)
    for name, definition in suite.DEFINITIONS.items()
}
