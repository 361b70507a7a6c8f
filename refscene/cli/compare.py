"""`refscene compare RUN PHOTO`: the chamfer distance between a view's edges and a photograph's, with an overlay."""

import argparse
from pathlib import Path

from refscene.cli.console import short
from refscene.config.run_config import Photo
from refscene.errors import ConfigError, RunError, unknown
from refscene.photo.history import Iteration, add_iteration
from refscene.photo.pictures import chamfer, open_photo
from refscene.pipeline.formats import RenderRecord
from refscene.pipeline.run import RENDER_RECORD, RENDERS, load_run
from refscene.report.tables import Table
from refscene.storage.files import user_path
from refscene.storage.hashing import hash_file


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene compare", description=__doc__)
    parser.add_argument("run")
    parser.add_argument("photo", nargs="?", type=user_path, help="by default the one in the run's config")
    parser.add_argument("--camera", help="by default the first")
    parser.add_argument("--state", help="A, at rest, or B, in the task; by default B where it was rendered")
    parser.add_argument(
        "--to", type=user_path, metavar="DIR", help="by default <output_root>/comparisons/<the photo's hash>"
    )
    options = parser.parse_args(arguments)
    run, path = load_run(options.run), options.photo
    if pinned := run.config_data["photo"]:
        path = Path(Photo(path=str(path or pinned["path"]), sha256=pinned["sha256"]).checked().path)
    if not path:
        raise ConfigError("The run's config has no photo. Name one: refscene compare RUN PHOTO.")
    if not (run.folder / RENDER_RECORD).exists():
        raise RunError(f"{run.folder} has no views yet. Run it with until=render.")
    views = RenderRecord.read(run.folder / RENDER_RECORD).views
    state = options.state or max(views)
    if state not in views:
        raise RunError(unknown("rendered state", state, views))
    camera = options.camera or views[state][0]
    if camera not in views[state]:
        raise RunError(unknown("rendered camera", camera, views[state]))
    photo_to_view, view_to_photo, overlay = chamfer(
        open_photo(path), open_photo(run.folder / RENDERS / state / f"{camera}.png")
    )
    iteration = Iteration(
        run=run.folder.name,
        config_sha256=run.record.config_sha256,
        view=f"{state}/{camera}",
        photo_sha256=hash_file(path),
        chamfer_px=round((photo_to_view + view_to_photo) / 2, 3),
        photo_to_view_px=round(photo_to_view, 3),
        view_to_photo_px=round(view_to_photo, 3),
    )
    folder = options.to or run.output_root / "comparisons" / iteration.photo_sha256[:8]
    newest, history = add_iteration(folder, iteration, overlay)
    rows = [(str(number), f"{past.chamfer_px:.2f}", past.view, past.run) for number, past in history.items()]
    print(Table(f"Chamfer distance to {path.name}", ("iteration", "px", "view", "run"), rows).text())
    print(f"Overlay, with the photograph's edges in pink and the view's in cyan: {short(newest / 'overlay.png')}")
    return 0
