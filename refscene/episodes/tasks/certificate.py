"""The record of whether a task needs θ: how policies do on a scene's twins, and how blind replays of them do."""

from refscene.episodes.tasks.summary import Summary
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen


class PolicyRecord(Frozen):
    """One policy's episodes on the twins, and the replays of its successes on other twins."""

    summary: Summary
    replayed: Summary
    """The episodes in which the actions of one of its successes were played again, unchanged, under another θ."""

    @property
    def unexplained(self) -> float | None:
        """The share of the policy's success that a blind replay does not explain, or None if it never succeeded."""
        return None if self.replayed.success_rate is None else 1 - self.replayed.success_rate

    @property
    def unexplained_interval(self) -> tuple[float, float] | None:
        """The 95% interval of `unexplained`."""
        return self.replayed.interval and (1 - self.replayed.interval[1], 1 - self.replayed.interval[0])


class Certificate(Stored):
    """The evidence of whether a task needs θ, which `refscene.certify` returns.

    Examples:
        ```python
        certificate = refscene.certify(refscene.load_config("experiment=certificate", "seed=7"))
        print(certificate.needs_theta, certificate.policies["expert"].unexplained)
        ```
    """

    scene_id: str
    task: str
    engine: str
    twins: list[int]
    """The twins that were played."""
    refused: list[int]
    """The twins that failed a gate, and were left out."""
    policies: dict[str, PolicyRecord]
    """The record of the task's `expert`, of each of its references, and of the config's own `policy`."""

    @property
    def needs_theta(self) -> bool | None:
        """Whether a blind replay explains less than half of the success, or None if the interval cannot tell.

        It is true only if that holds for every policy that succeeds on most twins, and false if it fails for any.
        """
        able = (record for record in self.policies.values() if (record.summary.success_rate or 0) > 0.5)
        intervals = [interval for record in able if (interval := record.unexplained_interval)]
        if any(high < 0.5 for _, high in intervals):
            return False
        return True if intervals and all(low > 0.5 for low, _ in intervals) else None

    def text(self) -> str:
        """Put the certificate into a table and a sentence, as the command line prints it."""
        lines = [f"{'policy':18}{'success [95%]':22}not explained by a blind replay [95%]"]
        for name, record in self.policies.items():
            label = f"{name} (told θ)" if record.summary.told_theta else name
            rate = _share(record.summary.success_rate, record.summary.interval)
            lines.append(f"{label:18}{rate:22}{_share(record.unexplained, record.unexplained_interval)}")
        verdict = {
            True: "This task needs θ: what succeeds on one twin mostly fails on another.",
            False: "This task does not need θ: the same actions succeed on other twins.",
            None: "These episodes do not settle whether the task needs θ. Raise certificate.twins.",
        }[self.needs_theta]
        refused = f" Twins that failed a gate, and are left out: {len(self.refused)}." if self.refused else ""
        return "\n".join([*lines, "", verdict + refused])


def _share(value: float | None, interval: tuple[float, float] | None) -> str:
    return "-" if value is None or not interval else f"{value:.0%} [{interval[0]:.0%}, {interval[1]:.0%}]"
