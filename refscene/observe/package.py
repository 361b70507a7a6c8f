"""Write an observation package from a public scene and its views, and from nothing else."""

from collections.abc import Mapping
from pathlib import Path

from refscene.observe.public import PublicScene
from refscene.scene.camera import Camera
from refscene.scene.values import tidy
from refscene.storage.files import link_or_copy, write_json, write_text
from refscene.storage.hashing import hash_data, hash_tree

FORMAT_VERSION = 1


def condition(public: PublicScene) -> str:
    views = len(public.cameras)
    return f"{ {0: 'text', 1: 'one_view', 2: 'two_views'}.get(views, 'all_views') }-none"


def camera_entry(name: str, camera: Camera) -> dict[str, object]:
    return {
        "image": f"views/{name}.png",
        "width": camera.width,
        "height": camera.height,
        "fovy_deg": camera.fovy_deg,
        "fx": round(camera.focal_px, 6),
        "fy": round(camera.focal_px, 6),
        "cx": camera.width / 2,
        "cy": camera.height / 2,
        "camera_to_world": [list(tidy(row)) for row in camera.opencv_to_world()],
    }


def write_package(folder: Path, public: PublicScene, views: Mapping[str, Path]) -> None:
    write_text(folder / "base_text.md", "\n\n".join(map(str, public.statements)) + "\n")
    write_json(folder / "disclosed_parameters.json", {"format_version": FORMAT_VERSION, "parameters": {}})
    write_json(
        folder / "cameras.json",
        {
            "format_version": FORMAT_VERSION,
            "convention": "OpenCV: x right, y down, z forwards; pixel edges at integers; the text's frame, in metres",
            "cameras": {name: camera_entry(name, camera) for name, camera in public.cameras.items()},
        },
    )
    for name in public.cameras:
        link_or_copy(views[name], folder / "views" / f"{name}.png")
    files = hash_tree(folder)
    write_json(
        folder / "manifest.json",
        {
            "format_version": FORMAT_VERSION,
            "condition": condition(public),
            "engines": public.engines,
            "renderer": public.renderer,
            "credits": public.credits,
            "files": files,
            "observation_sha256": hash_data(files),
        },
    )
