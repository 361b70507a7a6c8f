"""A review packet: an episode's summary, and pictures of six moments from three cameras."""

from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from refscene.episodes.recordings.reader import Recording
from refscene.errors import RunError, plural
from refscene.scene.stored import Hashes, Stored
from refscene.scene.values import Frozen
from refscene.storage.hashing import hash_tree
from refscene.taskgraph.analysis import EpisodeAnalysis
from refscene.taskgraph.summary import Summary, summarise

PACKET = "packet.json"
MOMENTS, VIEWS = 6, 3
_BEFORE_S = 0.5


class Moment(Frozen):
    """One recorded frame that a packet shows, and why it was chosen."""

    why: str
    frame: int
    """The index of the frame in the recording, counted from 0."""
    time_s: float
    images: dict[str, str]
    """The file name of each camera's image, by camera name."""


class Packet(Stored):
    """The contents of a packet's `packet.json`."""

    summary: Summary
    moments: list[Moment]
    fallback: str | None
    """Why some or all of the moments are evenly spaced, or are missing."""
    files: Hashes


def _events(episode: EpisodeAnalysis) -> list[tuple[str, float]]:
    """List the moments worth showing, as (why, time_s). Those of the faults that were recovered from come first."""
    events, times = [], [segment.time_s[0] for segment in episode.segments]
    for fault in sorted(episode.faults, key=lambda fault: (fault.recovery is None, fault.correction is None)):
        at = times[fault.at]
        events += [(f"before {fault.kind}", at - _BEFORE_S), (fault.kind, at), (f"after {fault.kind}", at + _BEFORE_S)]
        events += [("correction", times[fault.correction])] if fault.correction else []
        if fault.recovery:
            events += [("recovery", times[fault.recovery]), ("after recovery", times[fault.recovery] + _BEFORE_S)]
    return events


def write_packet(episode: EpisodeAnalysis, folder: Path) -> Packet:
    """Write an episode's packet into a folder, with a JPEG for each moment and camera."""
    if episode.damaged:
        raise RunError(f"{episode.folder} makes no packet. {episode.reason}")
    recording = Recording(Path(episode.folder))
    times = recording.tables["frames/time_s"]
    cameras = [name for name, kinds in recording.manifest.images.items() if "rgb" in kinds]
    cameras = sorted(cameras, key=lambda name: (name != cameras[0], not name.endswith("wrist_cam")))[:VIEWS]
    chosen: dict[int, str] = {}
    for why, time_s in _events(episode):
        chosen.setdefault(int(np.abs(times - time_s).argmin()), why)
    chosen, reasons = dict(islice(chosen.items(), MOMENTS)), []
    if len(chosen) < MOMENTS:
        cause = "No fault was found" if episode.segments else "It has no phases"
        reasons.append(
            f"{'Its events give ' + plural(len(chosen), 'frame') if chosen else cause}, so frames are evenly spaced."
        )
        spare = [frame for frame in range(len(times)) if frame not in chosen]
        picks = np.linspace(0, len(spare) - 1, min(len(spare), MOMENTS - len(chosen))).round().astype(int)
        chosen |= {spare[pick]: "even" for pick in picks}
    if len(cameras) < VIEWS:
        reasons.append(f"The recording has colour from only {plural(len(cameras), 'camera')}.")
    folder.mkdir(parents=True, exist_ok=True)
    for camera in cameras:
        for frame, rgb in zip(sorted(chosen), recording.images(camera, frames=sorted(chosen)), strict=True):
            Image.fromarray(rgb).save(folder / f"{frame:06d}_{camera}.jpg", quality=90)
    moments = [
        Moment(
            why=why,
            frame=frame,
            time_s=round(float(times[frame]), 4),
            images={c: f"{frame:06d}_{c}.jpg" for c in cameras},
        )
        for frame, why in sorted(chosen.items())
    ]
    files = hash_tree(folder, [name for moment in moments for name in moment.images.values()])
    packet = Packet(summary=summarise(episode), moments=moments, fallback=" ".join(reasons) or None, files=files)
    packet.write(folder / PACKET)
    return packet
