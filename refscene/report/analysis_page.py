"""The page of an analysis: each task's graph, and each episode's timeline and video."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from refscene.report.pages import templates
from refscene.taskgraph.analysis import Analysis, EpisodeAnalysis


def analysis_page(analysis: Analysis, folder: Path) -> str:
    """`folder` is where the page will lie. Videos are linked from there."""
    graphs = {(graph.task, graph.plugin): number for number, graph in enumerate(analysis.graphs)}

    def entry(episode: EpisodeAnalysis) -> dict[str, Any]:
        path, result = Path(episode.folder), episode.result
        return {
            "name": f"{path.parent.name}/{path.name}",
            "task": episode.task,
            "label": episode.label,
            "reason": episode.reason,
            "ended": f"{result.end_reason}, score {result.score:g}" if result else "damaged",
            "video": episode.video and quote(os.path.relpath(path / episode.video, folder.resolve())),
            "graph": graphs.get((episode.task, episode.plugin)),
            "segments": [[*own.state, *own.time_s, own.video_s] for own in episode.segments],
            "faults": [dict(fault) for fault in episode.faults],
            "cycles": [[cycle.first, cycle.last] for cycle in episode.cycles],
        }

    data = {"episodes": list(map(entry, analysis.episodes)), "graphs": [own.model_dump() for own in analysis.graphs]}
    return (
        templates()
        .get_template("analysis.html")
        .render(data=data, labels=analysis.labels, count=len(analysis.episodes))
    )
