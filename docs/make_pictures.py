"""Make the pictures in docs/images from real runs: python docs/make_pictures.py [NAME...]"""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont, ImageOps
from playwright.sync_api import sync_playwright

import refscene
from refscene.episodes import find_recordings
from refscene.episodes.simulation.sensors import Sensor
from refscene.episodes.simulator import Simulator
from refscene.gym import SceneEnv
from refscene.pipeline.episode_scenes import prepare_scene
from refscene.pipeline.robot_trial import try_robot
from refscene.pipeline.stage import Progress
from refscene.scene.camera import Camera
from refscene.scene.pose import Pose, matrix_of
from refscene.usd.read_visuals import SavedCamera

BENCHMARK = "extension.extension_cfg_dict.benchmark"
RAMP = Path(__file__).parents[1] / "examples/ramp"
PENS_S = (0.0, 6.6, 10.8, 38.4, 42.0, -0.04)


def views(overrides, *names, config_dir=None):
    folder = refscene.make_scene(refscene.load_config(*overrides, config_dir=config_dir)).folder / "hidden/renders"
    return [Image.open(folder / f"{name}.png") for name in names]


def sheet(images, columns, width):
    size, gap = (width, round(width * images[0].height / images[0].width)), 6
    rows = -(-len(images) // columns)
    page = Image.new("RGB", (columns * (size[0] + gap) - gap, rows * (size[1] + gap) - gap), "white")
    for index, image in enumerate(images):
        row, column = divmod(index, columns)
        page.paste(image.resize(size, Image.Resampling.LANCZOS), (column * (size[0] + gap), row * (size[1] + gap)))
    return page


def seeds(family, camera, width, height, count=12, columns=3):
    """The first seeds as one camera sees them, at half size."""
    cameras = refscene.load_config(f"family={family}").cameras
    small = [
        f"camera.{name}.{key}={value}" for name in cameras for key, value in (("width", width), ("height", height))
    ]
    shared = [f"family={family}", "engine=mujoco", "demo_views=false", *small]
    return sheet([views([*shared, f"seed={seed}"], f"A/{camera}")[0] for seed in range(count)], columns, 532)


def scenes():
    """One view of each of six kinds of scene."""
    tiles = []
    for camera, *overrides in (
        ("front_left", "family=kitchen_varied", "seed=3"),
        ("front", "family=household", "seed=7", "family.objects=5"),
        ("front", "family=adaptive", "family.task=heaviest", "seed=1"),
        ("front_right", "family=tabletop", "seed=2", "robot=ur5e_robotiq"),
        ("front", "family=household", "seed=12", "family.objects=4"),
        ("front", "family=bimanual", "seed=1"),
    ):
        cameras = refscene.load_config(*overrides).cameras
        small = [f"camera.{name}.{size}" for name in cameras for size in ("width=720", "height=450")]
        tiles += views([*overrides, "engine=mujoco", "demo_views=false", *small], f"A/{camera}")
    return sheet(tiles, 3, 532)


def viewer():
    run = refscene.make_scene(refscene.load_config("seed=2611", "until=validate"))
    command = [sys.executable, "-m", "refscene", "view", run.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(200_000)
        page.goto(server.stdout.readline().split()[1])
        try:
            page.get_by_role("button", name="Scripted pull").dispatch_event("click")
            page.get_by_role("checkbox").first.dispatch_event("click")
            page.get_by_text("Task passed").wait_for()
            page.add_style_tag(content=".mantine-Notification-root {display: none}")  # that WebGL runs in software
            picture = page.screenshot()
        finally:
            server.terminate()
    return Image.open(io.BytesIO(picture)).convert("RGB")


def episode():
    sensors, record = (f"extension.extension_cfg_dict.{key}" for key in ("data_collect.observer_cfgs.1", "record"))
    sizes = (f"{sensors}.width=532", f"+{sensors}.height=300", f"{record}.record_fps=1")
    blind = "extension.extension_cfg_dict.benchmark.required_observer_names=[robot]"
    config = refscene.load_config("family=tabletop", "seed=848", "engine=mujoco", "extension=record", *sizes, blind)
    (recording,) = find_recordings(refscene.run_episodes(config).recording_folders[0])
    films = [list(recording.images(camera)) for camera in recording.manifest.images]
    return sheet([Image.fromarray(film[frame]) for frame in (0, -1) for film in films], 3, 532)


def frame(family, camera, overrides, episode=0, size=(400, 300)):
    """Draw an episode's first frame."""
    env = SceneEnv(family, overrides, cameras=[camera], width=size[0])
    image = env.reset(options={"episode": episode})[0][f"{camera}_image"]
    env.close()
    return ImageOps.pad(Image.fromarray(image), size, color="white")


def looks():
    families = {"kitchen": "workspace", "kitchen_varied": "front_left", "tabletop": "front_right", "bimanual": "front"}
    frames = []
    for family, camera in families.items():
        wrist = "left_wrist_cam" if family == "bimanual" else "wrist_cam"
        shots = [(camera, "flat"), (camera, "shaded"), (camera, "mujoco"), (wrist, "flat"), (wrist, "shaded")]
        frames += [frame(family, name, ["seed=848", f"extension.camera_renderer={look}"]) for name, look in shots]
    return sheet(frames, 5, 400)


def variation():
    amounts = "{light_intensity:0.4,light_color:0.15,light_deg:30,textures:0.5,camera_m:0.02,camera_deg:2}"
    overrides = ["seed=848", f"extension.look_variation={amounts}"]
    return sheet([frame("tabletop", "front_right", overrides, episode, (532, 300)) for episode in range(6)], 3, 532)


def pose_of(row):
    return Pose.from_matrix(matrix_of(row))


def pens():
    own = "extension.extension_cfg_dict.record"
    scene = ("family=bimanual", "seed=1", "engine=mujoco")
    plain = (f"{own}.postprocess_list=[]", f"+{own}.data_collector_name=null", f"+{BENCHMARK}.data_collector_name=null")
    config = refscene.load_config(*scene, "extension=record", *plain)
    (recording,) = find_recordings(refscene.run_episodes(config).recording_folders[0])
    tracer = config.renderer.open(refscene.make_scene(config).usd, config.cache_folder, config.threads)
    camera = Camera(eye=(1.15, -0.1, 1.2), target=(0.45, -0.03, 0.9), fovy_deg=36.0, width=798, height=600)
    saved, rows = SavedCamera(camera.usd_to_world(), 36.0, 798, 600), recording.at_frames("body_poses")
    poses = (dict(zip(recording.manifest.body_names, map(pose_of, rows[round(25 * at)]), strict=True)) for at in PENS_S)
    return sheet([Image.fromarray(tracer.render_from(saved, own).rgb) for own in poses], 3, 532)


def analysis():
    folder, keys = Path("outputs/analyses/picture").absolute(), ("family=bimanual", "family.task=stack", "seed=1")
    take = refscene.run_episodes(refscene.load_config(*keys, "engine=mujoco", "extension=inject"))
    subprocess.run([sys.executable, "-m", "refscene", "analyze", take.recording_folders[0], "--to", folder], check=True)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1200, "height": 900}
        )
        page.goto((folder / "analysis.html").as_uri())
        page.get_by_role("button", name="correction").click()
        page.wait_for_timeout(1000)
        return Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")


def report():
    run = refscene.make_scene(refscene.load_config("seed=7", "engine=mujoco", "renderer=draft", "demo_views=false"))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1200, "height": 900}
        )
        page.goto((run.folder / "report.html").absolute().as_uri())
        return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def study():
    """Take the picture from `study.html`, which the tutorial's first six commands write."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1200, "height": 1130}
        )
        page.goto(Path("study.html").absolute().as_uri())
        return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def frames():
    overrides = ("family=household", "family.objects=1", "family.kinds=[carton]", "seed=1", "engine=mujoco")
    run = refscene.make_scene(
        refscene.load_config(*overrides, "renderer=draft", "observe.conditions=[text-none-video]")
    )
    return Image.open(run.observations["text-none-video"] / "videos/object_1-toss.jpg")


def plots(draw, across, up):
    """Draw a plot for each family in the results of `benchmarks/ladder.py --to outputs/ladder`."""
    results = json.loads(Path("outputs/ladder/ladder.json").read_text())
    figure = Figure((10, 3.8), dpi=130, layout="constrained")
    for axes, (family, found) in zip(figure.subplots(1, len(results), sharey=True), results.items(), strict=True):
        for label, (places, means) in draw(found).items():
            mean, low, high = (np.array([each[end] for each in means]) for end in ("mean", "low", "high"))
            axes.errorbar(places, mean, [mean - low, high - mean], marker="o", capsize=3, label=label)
        axes.set(title=f"{family}s", xlabel=across)
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel(up)
    figure.axes[-1].legend()
    figure.savefig(file := io.BytesIO())
    return Image.open(file).convert("RGB").quantize(64)


def rungs(found):
    names = {
        "text-none": "text",
        "two_views-none": "stills",
        "video": "video",
        "probes": "measured\nmotion",
        "lab": "lab",
    }
    lines = {}
    for model, label in (("prior", "prior"), ("handbook", "handbook"), ("identify", "reference solver")):
        skills = {
            row["condition"].removeprefix("two_views-none-"): row["skill"]
            for row in found["rows"]
            if row["model"] == model
        }
        lines[label] = (
            [names[rung] for rung in names if rung in skills],
            [skills[rung] for rung in names if rung in skills],
        )
    return lines


def budgets(found):
    return {
        f"{name} experiments": (found["budget"]["shares"], errors) for name, errors in found["budget"]["errors"].items()
    }


def strip(task, policy, seed, camera, times):
    """Frames of one episode at some times before its end, and whether it succeeded."""
    reference = (f"{BENCHMARK}.policy.stereotype=reference", f"+{BENCHMARK}.policy.name={policy}")
    overrides = ("engine=mujoco", "extension=benchmark", f"{BENCHMARK}.in_process=true", *reference)
    config = refscene.load_config("family=adaptive", f"family.task={task}", f"seed={seed}", *overrides)
    with Simulator(prepare_scene(config, refscene.make_scene(config), Progress()), config.extension) as sim:
        sim.begin(0, sim.extensions[0])
        states, images = [], []
        while not sim.ending:
            sim.step()
            states.append(sim.world.state)
        for before_s in times:
            sim.world.show(states[-1 - round(before_s * sim.world.steps_per_second)])
            images.append(Image.fromarray(sim.sensors.view(Sensor(camera)).rgb))
        return images, sim.judge.success


def needs_theta():
    """For each task, a scene in which the blind policy visibly fails, beside the adaptive policy in it."""
    shots = {  # a camera's eye and target, and the times before the end for each policy
        "slide": ((1.45, 0.15, 1.25), (0.54, 0.15, 0.78), (2.9, 0), (1.7, 0)),
        "soft_close": ((1.05, -0.25, 1.2), (0.54, -0.03, 0.82), (2.9, 0), (1.0, 0)),
        "heaviest": ((1.3, 0.0, 1.15), (0.48, 0.0, 0.8), (5.4, 0), (12.0, 0)),
        "balance": ((0.72, -0.55, 1.12), (0.49, 0.03, 0.81), (3.6, 0), (6.6, 0)),
        "gentle_lift": ((0.95, 0.0, 0.95), (0.48, 0.0, 0.81), (3.6, 0), (1.8, 0)),
    }
    images, font = [], ImageFont.load_default(22)
    for task, (eye, target, *times) in shots.items():
        camera = Camera(eye=eye, target=target, fovy_deg=34.0, width=560, height=350)
        for seed in (seed for seed in range(1000, 1040) if shows_a_failure(task, seed)):
            blind, was_lucky = strip(task, "blind", seed, camera, times[0])
            if not was_lucky:
                break
        adaptive, succeeded = strip(task, "adaptive", seed, camera, times[1])
        verdicts = ["succeeds" if each else "fails" for each in (was_lucky, succeeded)]
        captions = (f"{task}: blind", verdicts[0], f"{task}: adaptive", verdicts[1])
        for image, caption in zip((*blind, *adaptive), captions, strict=True):
            ImageDraw.Draw(image).text((10, 318), caption, "white", font, stroke_width=2, stroke_fill="black")
            images.append(image)
    return sheet(images, 4, 420)


def shows_a_failure(task, seed):
    """A box that slips can be seen to fail, and so can a puck that goes too far but stays in the picture."""
    config = refscene.load_config("family=adaptive", f"family.task={task}", f"seed={seed}", "until=sample")
    theta = refscene.make_scene(config).theta
    return theta.get("box.mass", 2) > 1 and 0.05 < theta.get("puck.contact_friction", 0.055) < 0.058


def robots():
    pictures = [
        try_robot(refscene.load_config(f"robot={name}").robot, ["mujoco"])[1]
        for name in ("ur5e_robotiq", "droid", "so101")
    ]
    halves = [picture.crop((left, 0, left + 560, 560)) for left in (0, 560) for picture in pictures]
    return sheet(halves, 3, 460)


PICTURES = {
    "scenes": scenes,
    "robots": robots,
    "needs_theta": needs_theta,
    "frames": frames,
    "ladder": lambda: plots(rungs, "evidence", "skill, with its 95% interval"),
    "budget": lambda: plots(
        budgets, "share of the budget that is spent", "relative error, e / (e + the prior's error)"
    ),
    "study": study,
    "report": report,
    "pens": pens,
    "analysis": analysis,
    "episode": episode,
    "looks": looks,
    "variation": variation,
    "viewer": viewer,
    "kitchen": lambda: sheet(views(["seed=2611"], "A/reference_match", "B/reference_match"), 2, 800),
    "kitchen_varied": lambda: seeds("kitchen_varied", "front_left", 640, 480),
    "tabletop": lambda: seeds("tabletop", "front_right", 640, 360),
    "household": lambda: seeds("household", "front", 640, 360, count=24, columns=4),
    "ramp": lambda: sheet(views(["family=ramp", "seed=1"], "A/front", "A/above", config_dir=RAMP), 2, 800),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        picture = PICTURES[name]()
        picture.save(Path(__file__).parent / "images" / f"{name}.{'png' if picture.mode == 'P' else 'jpg'}", quality=88)
