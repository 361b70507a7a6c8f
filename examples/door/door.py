"""A family from outside refscene: a cabinet with a hinged door."""

import math

from refscene import kit

PANEL = 0.018
GAP = 0.003


class DoorLimits(kit.Limits):
    D1: kit.MassLimits
    D2: kit.StopLimits
    D3: kit.DynamicsLimits
    D4: kit.InertiaLimits
    noise: kit.NoiseLimits
    door_px: int


class Door(kit.Family):
    mass: kit.PositiveRange
    damping: kit.PositiveRange
    friction: kit.PositiveRange
    size: tuple[kit.Positive, kit.Positive, kit.Positive]
    swing_deg: kit.Positive
    appearances: dict[str, kit.Appearance]
    lights: dict[str, kit.Light]

    limits_type = DoorLimits

    def sample(self, streams, robot, cameras):
        random = streams.main()
        theta = {
            "door.mass": kit.draw(random, self.mass, "kg"),
            "hinge.joint_damping": kit.draw(random, self.damping, "N m s/rad"),
            "hinge.joint_friction": kit.draw(random, self.friction, "N m"),
        }
        mass, damping, friction = (parameter.value for parameter in theta.values())
        depth, width, height = self.size
        x, y, z = (-depth, 0), kit.around(0, width), (0, height)
        panels = {
            "left": (x, (y[0] - PANEL, y[0]), z),
            "right": (x, (y[1], y[1] + PANEL), z),
            "back": ((-depth, PANEL - depth), y, z),
            "top": ((PANEL - depth, 0), y, (height - PANEL, height)),
            "bottom": ((PANEL - depth, 0), y, (0, PANEL)),
        }
        carcass = [kit.box(name, *spans, material="wood", appearance="paint") for name, spans in panels.items()]
        slab = kit.box("slab", (-6, 6), (-6, 6), (-0.1, 0), material="wood", appearance="floor")

        # The door's frame is on its hinge, at its right edge, so that a positive angle opens it.
        on_hinge = kit.Pose.at((PANEL + GAP, width / 2 + PANEL, height / 2))
        across, up = (-width - 2 * PANEL, 0), kit.around(0, height - 4 * GAP)
        leaf = kit.box("leaf", (-PANEL, 0), across, up, material="wood", appearance="wood", bevel_m=0.002)
        pull = kit.box("pull", (0, 0.025), kit.around(0.04 - width, 0.012), kit.around(0, 0.14), appearance="metal")
        base, weld = kit.anchor("hinge_base", on_hinge)
        hinge = kit.Joint(
            name="hinge",
            kind="revolute",
            parent=base.name,
            child="door",
            axis="Z",
            limits=(0.0, math.radians(self.swing_deg)),
            damping=damping,
            friction=friction,
        )
        door = kit.Body(name="door", pose=on_hinge, shapes=(leaf, pull), mass=kit.solid_mass([leaf], mass))
        scene = kit.Scene(
            family=self.name,
            theta=theta,
            materials={"wood": kit.ContactMaterial(friction=0.5)},
            appearances=self.appearances,
            bodies=(kit.Body(name="floor", shapes=[slab]), kit.Body(name="cabinet", shapes=carcass), base, door),
            joints=(weld, hinge),
            cameras=cameras,
            lights=self.lights,
        )
        return kit.Sample(scene, withheld={"hinge.swing_deg": self.swing_deg})

    def check(self, trial, limits):
        scene, hinge = trial.scene, trial.scene.joint("hinge")
        with trial.load() as sim:
            swing = kit.push_joint(sim, "hinge", hinge.friction + 0.5 * hinge.damping, seconds=2.0)
            checks = [
                kit.Check.of("D1", "the door has its mass", *kit.body_reads_back(sim, scene, "door", limits.D1)),
                kit.Check.of("D2", "the door stops at its limits", *kit.stops_at_limits(sim, hinge, limits.D2)),
                kit.Check.of("D3", "damping and friction act", *kit.damping_and_friction_act(sim, hinge, limits.D3)),
                kit.Check.of("D4", "the door's mass acts", *kit.mass_acts(sim, scene, hinge, limits.D4)),
            ]
        return kit.Outcome(checks, swing, {"angle_rad": swing.position("hinge")})

    def check_view(self, shot, scene, limits):
        return [
            kit.noise(shot, ["cabinet/*"], limits.noise),
            kit.visibility(shot, {"door": ("door/*", limits.door_px)}),
        ]

    def describe(self, scene, robot_description):
        _, width, height = scene.body("door").shape("leaf").size
        return [
            kit.say(
                "A cabinet has {look} door, {width} wide and {height} tall, hinged at its right edge. It is closed.",
                look=kit.with_article(kit.surface_words(scene.appearances["wood"])),
                width=kit.cm(width),
                height=kit.cm(height),
            ),
            kit.say("Frame: z is up, the floor is at z = 0, and the cabinet's front is the plane x = 0."),
        ]
