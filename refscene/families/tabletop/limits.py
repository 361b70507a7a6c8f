"""The types of the tabletop's limits. Their values are in conf/validation/limits/tabletop.yaml."""

from refscene.checks.arm import HomeLimits
from refscene.checks.bodies import SlipLimits
from refscene.checks.joints import DynamicsLimits, InertiaLimits, MassLimits
from refscene.checks.layout import LayoutLimits
from refscene.families.family import Limits
from refscene.render.gates import NoiseLimits
from refscene.scene.values import Count, Duration, Frozen, Name, Positive, Range


class Rests(Frozen):
    spawn_gap_m: Range
    height_m: Positive
    drift_m: Positive
    tilt_deg: Positive
    speed_m_s: Positive


class HoldsHome(HomeLimits):
    base_m: Positive


class StaysClosed(Frozen):
    slide_m: Positive


class Repeats(Frozen):
    difference: Positive


class Pushes(Frozen):
    tcp_error_m: Positive
    along_fraction: Range
    lateral_m: Positive
    tilt_deg: Positive
    sink_m: Positive


class Bounces(Frozen):
    height_m: Positive
    error: dict[Name, Positive]
    """The largest error in the measured restitution, by engine. An engine that is not listed gets the tightest."""


class Landmarks(Frozen):
    cube_px: Positive
    table_px: Positive


class Visibility(Frozen):
    table_px: Count
    robot_px: Count
    framed_px: Count
    room_px: Count
    """How many pixels must be seen of a wall or a prop that has at least `framed_px` in the frame."""


class TabletopLimits(Limits):
    """The limits of the tabletop's checks, by the check's id, and of its view gates."""

    settle_s: Duration
    V2: Rests
    V3: HoldsHome
    V5: MassLimits
    V6: StaysClosed
    V7: Repeats
    V8: SlipLimits
    V9: Pushes
    V10: Bounces
    V11: DynamicsLimits
    V12: InertiaLimits
    layout: LayoutLimits = LayoutLimits()
    noise: NoiseLimits
    landmarks: Landmarks
    visibility: Visibility
