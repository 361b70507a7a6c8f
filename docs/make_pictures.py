"""Make the pictures in docs/images from real runs: python docs/make_pictures.py [NAME...]"""

import sys
from pathlib import Path

from PIL import Image

import refscene


def views(overrides, *names):
    folder = refscene.make_scene(refscene.load_config(*overrides)).folder / "hidden/renders"
    return [Image.open(folder / f"{name}.png") for name in names]


def sheet(images, columns, width):
    size, gap = (width, round(width * images[0].height / images[0].width)), 6
    rows = -(-len(images) // columns)
    page = Image.new("RGB", (columns * (size[0] + gap) - gap, rows * (size[1] + gap) - gap), "white")
    for index, image in enumerate(images):
        row, column = divmod(index, columns)
        page.paste(image.resize(size, Image.Resampling.LANCZOS), (column * (size[0] + gap), row * (size[1] + gap)))
    return page


def seeds(family, camera, width, height):
    """Seeds 0 to 11 as one camera sees them, at half size."""
    cameras = refscene.load_config(f"family={family}").cameras
    small = [
        f"camera.{name}.{key}={value}" for name in cameras for key, value in (("width", width), ("height", height))
    ]
    shared = [f"family={family}", "engine=mujoco", "demo_views=false", *small]
    return sheet([views([*shared, f"seed={seed}"], f"A/{camera}")[0] for seed in range(12)], 3, 532)


PICTURES = {
    "kitchen": lambda: sheet(views(["seed=2611"], "A/reference_match", "B/reference_match"), 2, 800),
    "kitchen_varied": lambda: seeds("kitchen_varied", "front_left", 640, 480),
    "tabletop": lambda: seeds("tabletop", "front_right", 640, 360),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        PICTURES[name]().save(Path(__file__).parent / "images" / f"{name}.jpg", quality=88)
