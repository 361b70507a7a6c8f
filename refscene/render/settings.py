"""The numbers that decide the path tracer's quality and speed, and how the looks of episodes vary."""

from typing import Annotated, Literal

from pydantic import Field

from refscene.scene.values import Count, Frozen, NonNegative, Positive


class TraceSettings(Frozen):
    """The keys of the `renderer` config group that the path tracer reads."""

    backend: Literal["auto", "cuda", "llvm", "scalar"]
    samples: Literal[1, 4, 16, 64, 256, 1024]
    """The number of samples per pixel. With other counts, the LLVM back end's pixels differ from run to run."""
    bounces: Annotated[int, Field(strict=True, ge=1, le=32)]
    denoiser: Literal["none", "fast", "balanced", "high"]
    exposure: Positive
    radiance_per_intensity: Positive


class LookVariation(Frozen):
    """The random differences between the looks of episodes, which `extension.look_variation` sets.

    Each amount is the most by which a uniform draw changes the saved scene. An episode's draws depend on its number and
    on `stream`, and not on θ, the seed or what ran before.
    """

    light_intensity: Annotated[NonNegative, Field(le=1)] = 0.0
    """The largest change of each light's intensity, as a share of it."""
    light_color: Annotated[NonNegative, Field(le=1)] = 0.0
    """The largest change of each light's red, green and blue, as a share of each."""
    light_deg: Annotated[NonNegative, Field(le=90)] = 0.0
    """The largest angle by which each light swings round the scene, in degrees."""
    textures: Annotated[NonNegative, Field(le=1)] = 0.0
    """The probability that a material of the static surfaces gets a random pattern. It keeps its mean colour."""
    camera_m: Annotated[NonNegative, Field(le=0.5)] = 0.0
    """The largest shift of each camera along each of its own axes, in metres."""
    camera_deg: Annotated[NonNegative, Field(le=45)] = 0.0
    """The largest turn of each camera, in degrees."""
    stream: Count = 0
    """The number of the random stream that the looks are drawn from. Another number gives other looks."""
