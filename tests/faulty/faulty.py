"""A quick family whose seeds go wrong on request. A file `<fault>-<seed>` in the folder `faults` is a request."""

import os
import time
from pathlib import Path

from refscene import kit


class Faulty(kit.Family):
    faults: str

    def sample(self, streams, robot, cameras):
        def asked(fault):
            return Path(self.faults, f"{fault}-{streams.seed}").exists()

        Path(self.faults, f"began-{streams.seed}-{os.getpid()}").touch()
        while asked("stall"):
            time.sleep(0.05)
        if asked("abort"):
            os.abort()
        if asked("raise"):
            raise RuntimeError("=out of order")
        if asked("gate"):
            raise kit.Refusal("unlucky", "This seed is unlucky.")
        theta = {"block.mass": kit.draw(streams.main(), (1.0, 2.0), "kg")}
        block = kit.Shape(name="box", size=(0.1, 0.1, 0.1), material="plain", appearance="plain")
        slab = kit.box("slab", (-5, 5), (-5, 5), (-1, -0.05), material="plain", appearance="plain")
        mass = kit.solid_mass([block], theta["block.mass"].value)
        return kit.Sample(
            kit.Scene(
                family=self.name,
                theta=theta,
                materials={"plain": kit.ContactMaterial(friction=0.5)},
                appearances={"plain": kit.Appearance(color=(0.3, 0.3, 0.3))},
                bodies=(kit.Body(name="floor", shapes=[slab]), kit.Body(name="block", shapes=[block], mass=mass)),
                cameras=cameras,
                lights={"sky": {"kind": "dome", "intensity": 800.0}},
            )
        )

    def check(self, trial, limits):
        with trial.load() as simulation:
            error = abs(simulation.read_body("block").mass - trial.theta("block.mass"))
            return kit.Outcome([kit.Check.of("F1", "the block has its mass", kit.below("error_kg", error, 1e-5))])

    def check_view(self, shot, scene, limits):
        return []

    def describe(self, scene, robot_description):
        return [kit.say("A block.")]
