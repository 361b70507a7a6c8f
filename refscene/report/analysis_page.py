"""The page of an analysis: each task's graph, and each episode's timeline and video."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from refscene.report.pages import templates
from refscene.taskgraph.analysis import Analysis, EpisodeAnalysis


def analysis_page(analysis: Analysis, folder: Path) -> str:
    """Render an analysis as HTML. Links to videos are relative to `folder`, where the page will be saved."""
    graphs = {(graph.task, graph.plugin): number for number, graph in enumerate(analysis.graphs)}
    unexplained = {episode.folder for episode in analysis.unexplained}

    def entry(episode: EpisodeAnalysis) -> dict[str, Any]:
        path, result = Path(episode.folder), episode.result
        return {
            "name": f"{path.parent.name}/{path.name}",
            "task": episode.task,
            "label": episode.label,
            "reason": episode.reason,
            "unexplained": episode.folder in unexplained,
            "ended": f"{result.end_reason}, score {result.score:g}" if result else "damaged",
            "video": episode.video and quote(os.path.relpath(path / episode.video, folder.resolve())),
            "graph": graphs.get((episode.task, episode.plugin)),
            "segments": [[*segment.state, *segment.time_s, segment.video_s] for segment in episode.segments],
            "faults": [dict(fault) for fault in episode.faults],
            "cycles": [[cycle.first, cycle.last] for cycle in episode.cycles],
        }

    data = {
        "episodes": list(map(entry, analysis.episodes)),
        "graphs": [graph.model_dump() for graph in analysis.graphs],
    }
    return (
        templates()
        .get_template("analysis.html")
        .render(data=data, labels=analysis.labels, count=len(analysis.episodes), unexplained=len(unexplained))
    )
