"""A mixture of responses, which is itself a response.

The members advance round by round, and their probes are merged into one batch. Each member
receives a history with only its own memo and its own probe results, tagged from 0.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import (
    EMPTY_MEMO,
    NeedsHistory,
    NeedsPopulations,
    SupportsPrepare,
    SupportsReport,
)
from asktell_dmo.kernel.response_state import validate_response_output
from asktell_dmo.kernel.trials.deduplication import hash_rows
from asktell_dmo.responses._common.sampling import subsample_points
from asktell_dmo.values.errors import ContractError
from asktell_dmo.values.history import History, Probe, Proposal, Response
from asktell_dmo.values.memo import Memo, MemoRecord
from asktell_dmo.values.records import Floats, Ints
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import check_number, make_argument_error


@attrs.frozen(eq=False)
class MixtureState(MemoRecord):
    """The members' state. Its keys contain member indices, so it defines its own conversion.

    Attributes
    ----------
    member_memos : mapping of int to Memo
        Stored as ``"<index>/<key>"``. Only these outlast a change.
    proposals : mapping of int to ndarray
        The points of the members that have finished, stored as ``"proposal <index>"``.
    probe_owners : ndarray of int, shape (n_probed,)
        The member that requested each probed point, stored as ``"owners"``.
    """

    member_memos: Mapping[int, Memo]
    proposals: Mapping[int, Floats] = attrs.field(factory=dict)
    probe_owners: Ints = attrs.field(factory=lambda: np.empty(0, dtype=np.int64))

    @classmethod
    def from_memo(cls, memo: Memo) -> Self:
        member_arrays: dict[int, dict[str, Any]] = defaultdict(dict)
        proposals, owners = {}, np.empty(0, dtype=np.int64)
        for key, array in memo.items():
            prefix, separator, member_key = key.partition("/")
            if separator and prefix.isdecimal():
                member_arrays[int(prefix)][member_key] = array
            elif key.startswith("proposal "):
                proposals[int(key.removeprefix("proposal "))] = array
            elif key == "owners":
                owners = array
            else:
                raise ContractError(f"memo: {cls.__name__} has no field for the key {key!r}")
        return cls({i: Memo(arrays) for i, arrays in member_arrays.items()}, proposals, owners)

    def to_memo(self) -> Memo:
        arrays: dict[str, Any] = {f"proposal {index}": x for index, x in self.proposals.items()}
        for index, memo in self.member_memos.items():
            arrays |= {f"{index}/{key}": array for key, array in memo.items()}
        if len(self.probe_owners):
            arrays["owners"] = self.probe_owners
        return Memo(arrays)


def _convert_to_tuple(items: Any) -> Any:
    is_sequence = isinstance(items, list) or (isinstance(items, np.ndarray) and items.ndim)
    return tuple(items) if is_sequence else items


@attrs.frozen
class Mixture:
    """Combines the proposals of several responses. The optimiser selects among them.

    It forwards `prepare`, `needs`, `min_depth` and `report` to its members.

    Parameters
    ----------
    members : list of Response
        One or more responses, which may be mixtures.
    shares : list of float, optional
        For each member, the fraction of its proposal to evaluate, sampled at random. The default
        is ``1 / len(members)``. Proposed points that the member has probed are always kept.

    Raises
    ------
    ArgumentError
        If a member is not a response, or `shares` is not one number in [0, 1] for each member,
        with at least one above 0.

    Examples
    --------
    >>> from asktell_dmo.responses import Restart, shift_centroid
    >>> Mixture([shift_centroid, Restart()], shares=[0.8, 0.2]).min_depth
    2
    """

    members: tuple[Response, ...] = attrs.field(converter=_convert_to_tuple)
    shares: tuple[float, ...] | None = attrs.field(default=None, converter=_convert_to_tuple)

    @members.validator
    def _check_members(self, _: object, members: object) -> None:
        if not (isinstance(members, tuple) and members):
            raise make_argument_error("members", "a list of one or more responses", members)
        for member in members:
            if not callable(member) or isinstance(member, type):
                raise make_argument_error("members", "functions of (history, rng)", member)

    @shares.validator
    def _check_shares(self, _: object, shares: object) -> None:
        if shares is None:
            return
        if not isinstance(shares, tuple) or len(shares) != len(self.members):
            expected = f"one number for each of the {len(self.members)} members"
            raise make_argument_error("shares", expected, shares)
        if not sum(check_number("shares", fraction, 0, 1) for fraction in shares):
            raise make_argument_error("shares", "at least one number > 0", shares)

    @property
    def needs(self) -> tuple[str, ...]:
        """The published populations that any member reads."""
        return tuple(dict.fromkeys(name for member in self.members for name in _get_needs(member)))

    @property
    def min_depth(self) -> int:
        """The largest `min_depth` of any member."""
        return max(map(_get_min_depth, self.members))

    def prepare(self, scene: Scene) -> None:
        for member in self.members:
            if isinstance(member, SupportsPrepare):
                member.prepare(scene)

    def report(self, memo: Memo) -> dict[str, float]:
        """Return the members' diagnostics, named ``"<index>/<name>"`` if several members report."""
        memos = MixtureState.from_memo(memo).member_memos
        reports = {
            index: report
            for index, member in enumerate(self.members)
            if isinstance(member, SupportsReport)
            and (report := member.report(memos.get(index, EMPTY_MEMO)))
        }
        return {
            f"{index}/{name}" if len(reports) > 1 else name: value
            for index, report in reports.items()
            for name, value in report.items()
        }

    def __call__(self, history: History, rng: Generator) -> Proposal | Probe:
        state = MixtureState.from_memo(history.memo)
        if history.rounds == 0:  # Discard the progress of a response that a change interrupted.
            state = MixtureState(state.member_memos)
        memos, proposals = dict(state.member_memos), dict(state.proposals)
        fractions = self.shares or (1 / len(self.members),) * len(self.members)
        probes: dict[int, Probe] = {}
        for index, member in enumerate(self.members):
            if index in proposals:
                continue
            tags = np.flatnonzero(state.probe_owners == index)
            member_history = _restrict_history(history, memos.get(index, EMPTY_MEMO), tags)
            output = validate_response_output(member, member(member_history, rng), history)
            if output.memo is not None:
                memos[index] = output.memo
            if isinstance(output, Probe):
                probes[index] = output
            else:
                proposals[index] = _sample_proposal(output.x, fractions[index], member_history, rng)
        if probes:
            owners = np.repeat(list(probes), [len(probe.x) for probe in probes.values()])
            state = MixtureState(memos, proposals, np.append(state.probe_owners, owners))
            return _merge_probes(list(probes.values()), state.to_memo())
        x = np.vstack([proposals[index] for index in range(len(self.members))])
        return Proposal(x, MixtureState(memos).to_memo())


def _get_needs(response: object) -> tuple[str, ...]:
    return response.needs if isinstance(response, NeedsPopulations) else ()


def _get_min_depth(response: object) -> int:
    return response.min_depth if isinstance(response, NeedsHistory) else 1


def _restrict_history(history: History, memo: Memo, tags: Ints) -> History:
    """Return the history with `memo`, and only the probe results with `tags`, retagged from 0."""
    probed = history.probed[np.isin(history.probed.tags, tags)]
    probed = attrs.evolve(probed, tags=tags.searchsorted(probed.tags))
    failed = np.flatnonzero(np.isin(tags, history.failed))
    return attrs.evolve(history, memo=memo, probed=probed, failed=failed)


def _sample_proposal(x: Floats, fraction: float, history: History, rng: Generator) -> Floats:
    """Return the points of `x` that are already evaluated, and `fraction` of the others."""
    x, evaluated_x = history.repair(x), history.probed.x[~np.isnan(history.probed.f[:, 0])]
    is_evaluated = np.isin(hash_rows(x), hash_rows(evaluated_x))
    count = math.ceil(round(fraction * np.count_nonzero(~is_evaluated), 9))
    return np.vstack([x[is_evaluated], subsample_points(x[~is_evaluated], count, rng)])


def _merge_probes(probes: list[Probe], memo: Memo) -> Probe:
    x = np.vstack([probe.x for probe in probes])
    flags = np.concatenate([np.broadcast_to(p.needs_objectives, len(p.x)) for p in probes])
    # All missing results might belong to one member, so the strictest member sets the limit.
    limits = (len(p.x) - math.ceil(p.share * len(p.x)) for p in probes if len(p.x))
    max_missing = min(limits, default=0)
    # Subtracting 0.5 makes the kernel's ceil(share * len(x)) exact despite rounding.
    fraction = max(len(x) - max_missing - 0.5, 0) / len(x) if max_missing else 1.0
    return Probe(x, memo, fraction, flags)
