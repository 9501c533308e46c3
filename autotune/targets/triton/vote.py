"""Finds the right result among those of the configurations: the one that most of them give."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from autotune.model import Config
from autotune.targets.triton.comparison import Expected, Mismatch
from autotune.targets.triton.copies import Copies
from autotune.targets.triton.regions import Region
from autotune.targets.triton.tolerance import Tolerance

MAX_RESULTS = 6
"""Each different result takes an output's memory, so only this many of one output are kept."""
SMALLER = 4
"""Partial sums take at most a quarter as many elements as the output that they come with."""


@dataclass(eq=False)
class Group:
    """One result of one output, and the configurations that gave it."""

    expected: Expected
    members: set[Config]
    mismatches: dict[Config, Mismatch] = field(default_factory=dict)
    """How the others differ from it, as far as that has been asked."""


class Ballot:
    """The results of one output."""

    def __init__(self, region: Region, tolerance: Tolerance, reference: Expected | None) -> None:
        self.region = region
        self._tolerance = tolerance
        self.has_reference = reference is not None
        self.groups = [Group(reference, set())] if reference else []
        self.may_hold_partial_sums = False

    @property
    def leader(self) -> Group:
        return max(self.groups, key=lambda group: len(group.members))

    @property
    def whose(self) -> str:
        return "the reference gives" if self.has_reference else "others give"

    @property
    def dissenters(self) -> dict[Config, Mismatch]:
        leader = self.leader
        others = (one for one in leader.mismatches.items() if one[0] not in leader.members)
        return {config: mismatch for config, mismatch in others if not self.excuses(mismatch)}

    def excuses(self, mismatch: Mismatch) -> bool:
        return self.may_hold_partial_sums and mismatch.has_same_total

    def cast(self, config: Config) -> None:
        self.groups.sort(key=lambda group: -len(group.members))
        if group := next((group for group in self.groups if group.expected.is_met()), None):
            group.members.add(config)
        elif not self.has_reference:
            del self.groups[MAX_RESULTS - 1 :]
            expected = Expected(self.region, self.region.values.clone(), self._tolerance)
            self.groups.append(Group(expected, {config}))

    def compare_with_leader(self, config: Config) -> None:
        leader = self.leader
        if leader.expected.is_met():
            leader.members.add(config)
        else:
            leader.mismatches[config] = leader.expected.mismatch(self.whose)


@dataclass(frozen=True)
class Tally:
    dissenters: Mapping[Config, str]
    """Each configuration that differs from the reference or from a majority, and how."""
    disputed: Mapping[str, str]
    """Each output on which there is no majority, with an example."""
    workspaces: Collection[str]
    """The outputs that are not judged, because each configuration lays them out in its own way."""
    is_blank: bool
    """Whether the results say too little to tell a wrong configuration from a right one."""


class Vote:
    def __init__(
        self,
        copies: Copies,
        tolerance: Tolerance,
        references: Mapping[Region, Expected],
        scratch: Collection[str],
    ) -> None:
        self._copies = copies
        self._tolerance = tolerance
        self._scratch = scratch
        self._voters: list[Config] = []
        self._ballots = [
            Ballot(region, tolerance, references.get(region))
            for region in copies.outputs
            if not self._is_scratch(region)
        ]
        self._judged: list[Ballot] = []

    def cast(self, config: Config) -> None:
        """Takes in the results that the copies now hold."""
        for region in self._copies.changed_inputs():
            self._copies.add_output(region, spoil=False)
            if not self._is_scratch(region):
                ballot = Ballot(region, self._tolerance, None)
                unchanged = Expected(region, region.original, self._tolerance)
                ballot.groups.append(Group(unchanged, set(self._voters)))
                self._ballots.append(ballot)
        for ballot in self._ballots:
            ballot.cast(config)
        self._voters.append(config)

    def withdraw(self, config: Config) -> None:
        """Takes back the vote of a configuration that has failed in another way."""
        if config in self._voters:
            self._voters.remove(config)
        for group in (group for ballot in self._ballots for group in ballot.groups):
            group.members.discard(config)
            group.mismatches.pop(config, None)

    def unexplained(self) -> list[Config]:
        """Those that must be launched again for `explain`, before the votes are counted."""
        return [config for config in self._voters if self._open_for(config)]

    def explain(self, config: Config) -> None:
        """Compares the results that the copies now hold with the leading ones."""
        for ballot in self._open_for(config):
            ballot.compare_with_leader(config)

    def count(self) -> Tally:
        ballots = self._ballots if self._voters else []
        self._find_partial_sums(ballots)
        self._judged = [ballot for ballot in ballots if self._is_decided(ballot)]
        results = [ballot.leader.expected for ballot in self._judged]
        telling = any(not result.is_blank for result in results)
        undecided = [ballot for ballot in ballots if ballot not in self._judged]
        workspaces = [ballot for ballot in undecided if telling and _is_workspace(ballot)]
        disputed = {
            ballot.region.names[0]: f"with {config}, {mismatch.reason}"
            for ballot in undecided
            for config, mismatch in list(ballot.dissenters.items())[:1]
            if ballot not in workspaces
        }
        # A kernel that only clears memory rightly writes nothing but zeros.
        inputs = [region for region in self._copies.regions if region not in self._copies.outputs]
        clears = any(result.written for result in results) and not any(r.is_float for r in inputs)
        return Tally(
            dissenters={
                config: mismatch.reason
                for ballot in reversed(self._judged)
                for config, mismatch in ballot.dissenters.items()
            },
            disputed=disputed,
            workspaces=[ballot.region.names[0] for ballot in workspaces],
            is_blank=not (telling or clears or disputed),
        )

    def objection(self) -> str | None:
        """How the results that the copies now hold differ from those of the last count."""
        if changed := self._copies.changed_inputs():
            return f"it changed its input {changed[0].names[0]}"
        for ballot in self._judged:
            if not (expected := ballot.leader.expected).is_met():
                mismatch = expected.mismatch(ballot.whose)
                if not ballot.excuses(mismatch):
                    return mismatch.reason
        return None

    def _find_partial_sums(self, ballots: list[Ballot]) -> None:
        """An equal total is believed only beside a far larger output. A softmax over a part of
        each row has the right total too.
        """
        for ballot in ballots:
            if not ballot.has_reference and ballot.leader.mismatches:
                results = [one.leader.expected for one in ballots if self._is_decided(one)]
                largest = max((one.written for one in results if not one.is_blank), default=0)
                ballot.may_hold_partial_sums = SMALLER * ballot.leader.expected.written <= largest

    def _open_for(self, config: Config) -> list[Ballot]:
        leaders = ((ballot, ballot.leader) for ballot in self._ballots)
        return [
            b for b, one in leaders if config not in one.members and config not in one.mismatches
        ]

    def _is_decided(self, ballot: Ballot) -> bool:
        return ballot.has_reference or 2 * len(ballot.dissenters) < len(self._voters)

    def _is_scratch(self, region: Region) -> bool:
        return all(name.partition("[")[0] in self._scratch for name in region.names)


def _is_workspace(ballot: Ballot) -> bool:
    mismatches = ballot.leader.mismatches.values()
    return 2 * sum(mismatch.is_other_layout for mismatch in mismatches) > len(mismatches)
