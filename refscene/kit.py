"""The toolkit for writing a scene family of your own. The names in this module are a stable API.

A family turns a seed into a scene with hidden physical parameters θ, proves that scene by simulation, and describes
it to an agent. Start from `Family`, and see the guide to writing a family for a whole example.

| To do this | Use |
| --- | --- |
| Declare the config | `Family`, `Limits`, `Frozen`, `Positive`, `PositiveRange` |
| Draw θ | `Streams`, `draw`, `uniform`, `pick`, `Tally`, `Refusal` |
| Lay out the scene | `Sample`, `Scene`, `Body`, `Joint`, `box`, `hull`, `mesh`, `solid_mass`, `anchor` |
| Script the robot | `Stance`, `Robot`, `solve_ik`, `Plan`, `Waypoint`, `Arm` |
| Check the physics | `Trial`, `Check`, `Outcome`, `derived_checks`, `mass_acts`, `friction_acts` |
| Check the images | `Shot`, `noise`, `visibility`, `landmarks` |
| Describe the scene | `say`, `cm`, `degrees`, `number`, `surface_words` |
| Set a policy's task | `Task`, `Variation`, `Surface` |

Units are SI and angles are in radians, unless a name ends in another unit, as `yaw_deg` does. The world's z axis
points up, and quaternions are ordered w, x, y, z.
"""

from refscene.checks.arm import Arm, HomeLimits
from refscene.checks.bodies import SlipLimits, friction_acts, place_body, push_body, rebound
from refscene.checks.derived import DerivedLimits, derived_checks
from refscene.checks.joints import (
    DynamicsLimits,
    InertiaLimits,
    MassLimits,
    StopLimits,
    body_reads_back,
    damping_and_friction_act,
    mass_acts,
    stops_at_limits,
)
from refscene.checks.layout import LayoutLimits, parts_fit
from refscene.checks.record import Check, above, at_least, at_most, below, between, equals, none_of, noted
from refscene.checks.rollout import Rollout, place_joint, push_joint, wait
from refscene.checks.trial import Outcome, Trial
from refscene.engines.protocol import Simulation
from refscene.episodes.tasks.task import Surface, Task, Variation
from refscene.families.family import Family, Limits, Sample
from refscene.families.rejection import Refusal, Tally
from refscene.objects.solids import convex_pieces
from refscene.observe.appearance_names import surface_words, with_article
from refscene.observe.public import Facts, Statement, cm, degrees, number, say
from refscene.render.gates import NoiseLimits, Shot, landmarks, noise, visibility
from refscene.robot.ik import IkSettings, solve_ik
from refscene.robot.model import Robot
from refscene.robot.plan import Plan, Timing, Waypoint
from refscene.scene.camera import Camera
from refscene.scene.lights import Light
from refscene.scene.mass import ballasted
from refscene.scene.parts import Stance, anchor, around, box, hull, mesh, solid_mass
from refscene.scene.pose import Pose
from refscene.scene.schema import Appearance, Body, ContactMaterial, Joint, Physics, Scene, Shape, Texture
from refscene.scene.theta import Parameter, Prior, Streams, draw, pick, uniform
from refscene.scene.values import Frozen, NonNegative, Positive, PositiveRange, Range

__all__ = [
    "Appearance",
    "Arm",
    "Body",
    "Camera",
    "Check",
    "ContactMaterial",
    "DerivedLimits",
    "DynamicsLimits",
    "Facts",
    "Family",
    "Frozen",
    "HomeLimits",
    "IkSettings",
    "InertiaLimits",
    "Joint",
    "LayoutLimits",
    "Light",
    "Limits",
    "MassLimits",
    "NoiseLimits",
    "NonNegative",
    "Outcome",
    "Parameter",
    "Physics",
    "Plan",
    "Pose",
    "Positive",
    "PositiveRange",
    "Prior",
    "Range",
    "Refusal",
    "Robot",
    "Rollout",
    "Sample",
    "Scene",
    "Shape",
    "Shot",
    "Simulation",
    "SlipLimits",
    "Stance",
    "Statement",
    "StopLimits",
    "Streams",
    "Surface",
    "Tally",
    "Task",
    "Texture",
    "Timing",
    "Trial",
    "Variation",
    "Waypoint",
    "above",
    "anchor",
    "around",
    "at_least",
    "at_most",
    "ballasted",
    "below",
    "between",
    "body_reads_back",
    "box",
    "cm",
    "convex_pieces",
    "damping_and_friction_act",
    "degrees",
    "derived_checks",
    "draw",
    "equals",
    "friction_acts",
    "hull",
    "landmarks",
    "mass_acts",
    "mesh",
    "noise",
    "none_of",
    "noted",
    "number",
    "parts_fit",
    "pick",
    "place_body",
    "place_joint",
    "push_body",
    "push_joint",
    "rebound",
    "say",
    "solid_mass",
    "solve_ik",
    "stops_at_limits",
    "surface_words",
    "uniform",
    "visibility",
    "wait",
    "with_article",
]
