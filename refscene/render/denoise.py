"""Open Image Denoise, set up so that its pixels are the same at any number of threads."""

from functools import lru_cache
from typing import Any

import mitsuba_oidn
import numpy as np
from PIL.Image import Resampling, fromarray

from refscene.scene.values import Array

_MEMORY_MB = 800
_FEW_SAMPLES = 4
_SHRINK, _SMALL_SHARE, _DARK = 4, 0.35, 0.02
"""How many times narrower the small copy is, how far it corrects the picture, and the radiance that counts as dark."""


@lru_cache(maxsize=2)
def _filter(threads: int, quality: str) -> Any:
    """Make the denoiser once for all views, since allocating its memory takes a third of a view's denoising time."""
    device = mitsuba_oidn.Device(mitsuba_oidn.DeviceType.CPU)
    device.num_threads = threads
    device.set_bool("setAffinity", False)  # or every process of a sweep would sit on the same cores
    denoiser = device.new_filter("RT")
    denoiser.quality = getattr(mitsuba_oidn.Quality, quality.title())
    return denoiser


def denoise(radiance: Array, albedo: Array, normal: Array, quality: str, samples: int, threads: int) -> Array:
    """Denoise a picture, guided by noise-free images of its albedo and its normals.

    With few samples, the large network of `high` would take longer than the tracing. So the medium network denoises the
    picture, and the large one a small copy, which corrects the picture's broad blotches.
    """
    if quality != "high" or samples > _FEW_SAMPLES:
        return _run(radiance, albedo, normal, quality, threads)
    height, width, _ = radiance.shape
    size, picture = (width // _SHRINK, height // _SHRINK), _run(radiance, albedo, normal, "balanced", threads)
    noisy, colors, normals, clean = (_resized(i, size, Resampling.BOX) for i in (radiance, albedo, normal, picture))
    ratio = (_run(noisy, colors, normals, quality, threads) + _DARK) / (clean + _DARK)
    return ((picture + _DARK) * _resized(ratio**_SMALL_SHARE, (width, height), Resampling.BILINEAR) - _DARK).clip(0)


def _resized(image: Array, size: tuple[int, int], method: Resampling) -> Array:
    return np.dstack([np.asarray(fromarray(image[..., channel]).resize(size, method)) for channel in range(3)])


def _run(radiance: Array, albedo: Array, normal: Array, quality: str, threads: int) -> Array:
    denoiser, output = _filter(threads, quality), np.empty_like(radiance)
    for name, image in (("color", radiance), ("albedo", albedo), ("normal", normal), ("output", output)):
        denoiser.set_image(name, image)
    denoiser.hdr = denoiser.clean_aux = True
    denoiser.input_scale = 1.0  # worked out from the image, it would vary with the number of threads
    denoiser.max_memory_mb = _MEMORY_MB
    denoiser.execute()
    return output
