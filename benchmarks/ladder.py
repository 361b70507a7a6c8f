"""The skill of the prior, the handbook and the reference solver on each rung of evidence, on keyed scenes.

python benchmarks/ladder.py --scenes 50 --to outputs/ladder

It also lets the lab's solver choose its experiments, and draw them at random, and compares the two at each budget.
The figures go to `ladder.json` in that folder, which `docs/make_pictures.py` plots.
A second call goes on from the first.
"""

import argparse
import json
import multiprocessing
import time
from pathlib import Path

import numpy as np

import refscene
from refscene.lab import Lab
from refscene.lab.solver import estimates
from refscene.scene.secret import Secret
from refscene.scoring.means import mean_of
from refscene.scoring.skill import Marks
from refscene.scoring.submission import Submission
from refscene.sets.answer_key import AnswerKey
from refscene.sets.identify import family_priors
from refscene.sets.score import answer_key_of, exported_questions

RUNGS = ("text-none", "two_views-none", "two_views-none-video", "two_views-none-probes", "two_views-none-lab")
CAMERAS = {"household": ("front", "above"), "tabletop": ("front_right", "top_down")}
SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)


def make_scenes(family, count, root):
    """No built-in agent looks at the stills, so they are small drafts."""
    if not (key := root / "key").exists():
        Secret.create(key)
    sizes = [f"camera.{name}.{size}" for name in CAMERAS[family] for size in ("width=640", "height=360")]
    shared = ("engine=mujoco", "renderer=draft", "demo_views=false", f"observe.conditions=[{RUNGS[0]}]", *sizes)
    config = refscene.load_config(f"family={family}", f"secret_file='{key}'", f"output_root='{root}'", *shared)
    refscene.run_sweep([config.with_seed(seed) for seed in range(count)])


def along_the_budget(job):
    """Return the skill and the error, as a share of the prior's, at each share of one lab's budget."""
    export, id, strategy = job
    lab, path = Lab(export, id, session=f"{strategy}-{time.time_ns()}"), answer_key_of(export)
    question = exported_questions(AnswerKey.read(path), path)[id]
    random = np.random.default_rng(list(id.encode())) if strategy == "random" else None
    found = list(estimates(lab, family_priors(lab.observation, (), None), random))
    marks = [Marks([question], [(0, Submission(found[round(share * (len(found) - 1))].theta))]) for share in SHARES]
    return [[each.skill.mean, float(np.nanmean((1 - each.cells) / 2))] for each in marks]


def compare_strategies(export):
    ids, found = json.loads((export / "export.json").read_text())["packages"], {}
    with multiprocessing.get_context("spawn").Pool() as pool:
        for strategy in ("chosen", "random"):
            found[strategy] = np.array(pool.map(along_the_budget, [(export, id, strategy) for id in ids], 1))
    gain = mean_of(found["chosen"][:, -1, 0] - found["random"][:, -1, 0])
    print(f"  At the whole budget, chosen experiments are ahead of random ones in skill by {gain}.")
    errors = {name: [mean_of(column).model_dump() for column in each[..., 1].T] for name, each in found.items()}
    return {"shares": SHARES, "errors": errors, "gain": gain.model_dump()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=50)
    parser.add_argument("--to", type=Path, required=True)
    parser.add_argument("--families", nargs="+", default=list(CAMERAS))
    parser.add_argument("--rungs", nargs="+", default=RUNGS)
    options = parser.parse_args()
    root, figures = options.to.resolve(), {}
    for family in options.families:
        if not (root / family).exists():
            make_scenes(family, options.scenes, root)
        store, exports = refscene.ReferenceStore(root / family), [root / f"{family}-{rung}" for rung in options.rungs]
        print(f"{family}: {len(store)} scenes, and {len(store.failed)} seeds that failed", flush=True)
        for rung, export in zip(options.rungs, exports, strict=True):
            if not export.exists():
                refscene.export(store, rung, export)
        refscene.evaluate(*exports, to=root / f"study-{family}")
        rows = refscene.table(root / f"study-{family}").rows
        for row in (row for row in rows if row.model != "prior"):
            coverage = f", coverage {row.calibration.coverage}" if row.calibration else ""
            print(
                f"  {row.condition}, {row.model}: skill {row.skill}, answered {row.answered:.1%}{coverage}", flush=True
            )
        figures[family] = {"rows": [row.model_dump(include={"model", "condition", "skill"}) for row in rows]}
        if RUNGS[-1] in options.rungs:
            figures[family]["budget"] = compare_strategies(exports[options.rungs.index(RUNGS[-1])])
        (root / "ladder.json").write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
