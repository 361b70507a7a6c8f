"""The types of the kitchen's limits. Their values are in conf/validation/limits/kitchen.yaml."""

from refscene.checks.arm import HomeLimits
from refscene.checks.joints import DynamicsLimits, InertiaLimits, MassLimits, StopLimits
from refscene.checks.layout import LayoutLimits
from refscene.families.family import Limits
from refscene.render.gates import NoiseLimits
from refscene.scene.values import Count, Duration, Fraction, Frozen, Positive


class BaseStays(Frozen):
    drift: Positive


class StaysClosed(Frozen):
    slide_m: Positive
    speed_m_s: Positive


class SlidesStraight(Frozen):
    extra_force_n: Positive
    push_s: Duration
    along_m: Positive
    lateral_m: Positive
    turn_deg: Positive
    past_closed_m: Positive


class BasePlaced(Frozen):
    position_m: Positive
    turn_deg: Positive


class Reaches(Frozen):
    tcp_error_m: Positive


class Grips(Frozen):
    finger_error_m: Positive


class Pulls(Frozen):
    fraction: Fraction
    slip_m: Positive
    tcp_error_m: Positive


class StaysSolid(Frozen):
    penetration_m: Positive
    off_axis_m: Positive
    past_limits_m: Positive


class LetsGo(Frozen):
    slide_change_m: Positive
    home_error_rad: Positive


class Repeats(Frozen):
    difference: Positive


class GripSlips(Frozen):
    hold_factor: Fraction
    """The force that the grip must hold, as a fraction of the force at which the bar should slip."""
    slip_factor: Positive
    ramp_s: Duration
    hold_s: Duration
    slip_m: Positive


class Landmarks(Frozen):
    window_px: Count
    on_cabinet: Count


class Visibility(Frozen):
    robot_px: Count
    drawer_front_px: Count
    handle_px: Count
    handle_exempt: tuple[str, ...]
    """The views, as `state/camera`, in which the hand may hide the handle."""


class KitchenLimits(Limits):
    """The limits of the kitchen's checks, by the check's id, and of its view gates."""

    settle_s: Duration
    K3: BaseStays
    K4: StaysClosed
    K5: SlidesStraight
    K6: StopLimits
    K7: MassLimits
    K8: DynamicsLimits
    K9: BasePlaced
    K10: HomeLimits
    K11: Reaches
    K13: Grips
    K14: Pulls
    K15: StaysSolid
    K16: LetsGo
    K17: Repeats
    K18: InertiaLimits
    K19: GripSlips
    layout: LayoutLimits = LayoutLimits()
    noise: NoiseLimits
    landmarks: Landmarks
    visibility: Visibility
