"""The CPU time of one view, against Blender Cycles on the same triangles, looks and lights at equal PSNR.

python -m venv bpy && bpy/bin/pip install bpy
python benchmarks/path_tracer.py bpy/bin/python [--picture both.png] [overrides...]

Each renderer is denoised by Open Image Denoise, and held against its own picture at 64 samples.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import refscene
from refscene.usd.read_visuals import moved, read_visuals

REFERENCE_SAMPLES = 64
CYCLES_SAMPLES = (1, 2, 4, 8)


def psnr(image, reference):
    return 10 * np.log10(255**2 / np.mean((image.astype(float) - reference) ** 2))


def ours(config, run, camera, samples):
    """Render a view with refscene. Return it and its CPU time, which includes the scene's set-up, masks and depth."""
    settings, start = config.renderer.model_copy(update={"samples": samples}), time.process_time()
    view = settings.open(run.usd, config.cache_folder, config.threads).render(camera, {})
    return view.rgb, time.process_time() - start


def theirs(python, config, run, camera, folder):
    """Render a view with Cycles at each number of samples, and return each picture with its CPU time."""
    from refscene.render.tone import tone_map

    saved, scale = read_visuals(run.usd), config.renderer.radiance_per_intensity
    parts = [moved(s.triangles, saved.rest_poses[s.body]) if s.body else s.triangles for s in saved.surfaces]
    scene = {
        "surfaces": [
            {"points": p.points, "normals": p.normals, "indices": p.indices, **vars(s.look)}
            for s, p in zip(saved.surfaces, parts, strict=True)
        ],
        "lights": [vars(light) | {"intensity": scale * light.intensity} for light in saved.lights.values()],
        "camera": vars(saved.cameras[camera]),
        "bounces": config.renderer.bounces,
        "samples": [1, *CYCLES_SAMPLES, REFERENCE_SAMPLES],  # the first only loads its kernels
    }
    (folder / "scene.json").write_text(json.dumps(scene, default=np.ndarray.tolist))
    subprocess.run(
        [python, Path(__file__).with_name("cycles_worker.py"), folder], check=True, stdout=subprocess.DEVNULL
    )
    results = (np.load(folder / f"{samples}.npz") for samples in scene["samples"][1:])
    return [(tone_map(config.renderer.exposure * result["radiance"]), float(result["seconds"])) for result in results]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has bpy")
    parser.add_argument("--picture", help="where to save the two references side by side")
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as root:
        config = refscene.load_config(
            f"output_root={root}", "until=sample", "renderer.backend=llvm", *options.overrides
        )
        run, camera = refscene.make_scene(config), next(iter(config.cameras))
        reference = ours(config, run, camera, REFERENCE_SAMPLES)[0]
        image, seconds = ours(config, run, camera, config.renderer.samples)
        *cycles, (their_reference, _) = theirs(options.python, config, run, camera, Path(root))
    quality, curve = psnr(image, reference), [(psnr(image, their_reference), seconds) for image, seconds in cycles]
    print("| renderer | samples | PSNR | CPU time |\n" + "|---" * 4 + "|")
    print(f"| refscene | {config.renderer.samples} | {quality:.1f} dB | {seconds:.1f} s |")
    for samples, (decibels, spent) in zip(CYCLES_SAMPLES, curve, strict=True):
        print(f"| Cycles | {samples} | {decibels:.1f} dB | {spent:.1f} s |")
    equal = np.interp(quality, *zip(*curve, strict=True))
    print(f"\nAt {quality:.1f} dB Cycles needs {equal:.1f} s, and refscene {seconds / equal:.2f} of that.")
    if options.picture:
        Image.fromarray(np.hstack([reference, their_reference])).save(options.picture)


if __name__ == "__main__":
    main()
