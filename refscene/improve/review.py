"""All that a proposer learns of episodes. It can be made of development episodes alone."""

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
    harness: str
    summaries: list[Summary]
    findings: dict[str, list[str]]
    """The sources of the failed episodes that show each fault, refusal or end reason. The commonest is first."""
    packets: list[str]
    """Folders beside it."""

    @field_validator("summaries")
    @classmethod
    def _eligible(cls, summaries: list[Summary]) -> list[Summary]:
        if not all(own.split == "development" and own.eligible_for_improvement for own in summaries):
            raise ValueError("only development episodes can be reviewed for a proposer")
        return summaries


def require_development(episode: EpisodeAnalysis, harness: str, scenes: Collection[str]) -> None:
    if not episode.segments:
        raise RunError(f"{episode.folder} cannot be reviewed. {episode.reason}")
    if not episode.eligible or episode.scene_id not in scenes:
        raise RunError(f"{episode.folder} is not a development episode of this experiment, so no proposer may see it.")
    if not episode.result or episode.result.identity != harness:
        raise RunError(f"{episode.folder} was played by another harness.")


def review(
    takes: Sequence[Episodes], harness: str, scenes: Collection[str], folder: Path, pictures: bool
) -> tuple[Review, Analysis]:
    lost = {(take.folder.name, episode_name(own.episode)) for take in takes for own in take.results if not own.counts}
    recorded = (episode for take in takes for folder in take.recording_folders for episode in sorted(folder.iterdir()))
    analysis = analyze([own for own in recorded if (own.parent.name, own.stem) not in lost])
    by_name, findings, failures = {take.folder.name: take for take in takes}, defaultdict(list), []
    for episode in analysis.episodes:
        require_development(episode, harness, scenes)
        if (result := episode.result) and not result.success:
            log = by_name[Path(episode.folder).parent.name].log(result.episode)
            refusals = {str(event["reason"]) for event in log if event.get("ok") is False}
            for finding in {result.end_reason, *refusals, *(fault.kind for fault in episode.faults)}:
                findings[finding].append(episode.source)
            failures.append(episode)
    shown = sorted(failures, key=lambda own: -len(own.faults))[: MOST_PACKETS * pictures]
    for episode in shown:
        write_packet(episode, folder / "packets" / episode.source[:16])
    found = Review(
        harness=harness,
        summaries=list(map(summarise, analysis.episodes)),
        findings=dict(sorted(findings.items(), key=lambda item: (-len(item[1]), item[0]))),
        packets=[f"packets/{episode.source[:16]}" for episode in shown],
    )
    return found, analysis
