"""The review, which is all that a proposer learns of episodes. Only development episodes can go into it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from pydantic import field_validator

from refscene.episodes.tasks.results import episode_name
from refscene.episodes.tasks.take import Episodes
from refscene.errors import RunError
from refscene.scene.stored import Stored
from refscene.taskgraph.analysis import Analysis, EpisodeAnalysis, analyze
from refscene.taskgraph.packet import write_packet
from refscene.taskgraph.summary import Summary, summarise

MOST_PACKETS = 2


class Review(Stored):
    """The summaries of one harness's development episodes, and what went wrong in those that failed."""

    harness: str
    summaries: list[Summary]
    findings: dict[str, list[str]]
    """The `source` hashes of the failed episodes that show each fault, refusal or end reason, the commonest first."""
    packets: list[str]
    """The folders of the review's packets, relative to the review's own folder."""

    @field_validator("summaries")
    @classmethod
    def _eligible(cls, summaries: list[Summary]) -> list[Summary]:
        if not all(summary.split == "development" and summary.eligible_for_improvement for summary in summaries):
            raise ValueError("only development episodes can be reviewed for a proposer")
        return summaries


def require_development(episode: EpisodeAnalysis, harness: str, scenes: Collection[str]) -> None:
    """Raise a `RunError` unless the episode is a development episode that `harness` played in one of `scenes`."""
    if not episode.segments:
        raise RunError(f"{episode.folder} cannot be reviewed. {episode.reason}")
    if not episode.eligible or episode.scene_id not in scenes:
        raise RunError(f"{episode.folder} is not a development episode of this experiment, so no proposer may see it.")
    if not episode.result or episode.result.identity != harness:
        raise RunError(f"{episode.folder} was played by another harness.")


def review(
    takes: Sequence[Episodes], harness: str, scenes: Collection[str], folder: Path, pictures: bool
) -> tuple[Review, Analysis]:
    """Analyse and review a harness's development takes. With `pictures`, write packets of the most faulty failures."""
    lost = {
        (take.folder.name, episode_name(result.episode))
        for take in takes
        for result in take.results
        if not result.counts
    }
    recorded = (episode for take in takes for folder in take.recording_folders for episode in sorted(folder.iterdir()))
    analysis = analyze([path for path in recorded if (path.parent.name, path.stem) not in lost])
    by_name, findings, failures = {take.folder.name: take for take in takes}, defaultdict(list), []
    for episode in analysis.episodes:
        require_development(episode, harness, scenes)
        if (result := episode.result) and not result.success:
            log = by_name[Path(episode.folder).parent.name].log(result.episode)
            refusals = {str(event["reason"]) for event in log if event.get("ok") is False}
            for finding in {result.end_reason, *refusals, *(fault.kind for fault in episode.faults)}:
                findings[finding].append(episode.source)
            failures.append(episode)
    shown = sorted(failures, key=lambda failure: -len(failure.faults))[:MOST_PACKETS] if pictures else []
    for episode in shown:
        write_packet(episode, folder / "packets" / episode.source[:16])
    found = Review(
        harness=harness,
        summaries=list(map(summarise, analysis.episodes)),
        findings=dict(sorted(findings.items(), key=lambda item: (-len(item[1]), item[0]))),
        packets=[f"packets/{episode.source[:16]}" for episode in shown],
    )
    return found, analysis
