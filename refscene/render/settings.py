"""The numbers that decide the path tracer's quality and speed."""

from typing import Annotated, Literal

from pydantic import Field

from refscene.scene.values import Frozen, Positive


class TraceSettings(Frozen):
    """The keys of the `renderer` config group that the path tracer reads."""

    backend: Literal["auto", "cuda", "llvm", "scalar"]
    samples: Literal[1, 4, 16, 64, 256, 1024]
    """The number of samples per pixel. With other counts, the LLVM back end's pixels differ from run to run."""
    bounces: Annotated[int, Field(strict=True, ge=1, le=32)]
    denoiser: Literal["none", "fast", "balanced", "high"]
    exposure: Positive
    radiance_per_intensity: Positive
