"""Tone mapping, which turns radiance into the bytes of a picture."""

import numpy as np

from refscene.scene.values import Array


def tone_map(radiance: Array) -> Array:
    """Map linear radiance to sRGB bytes, with Narkowicz's fit of the ACES curve."""
    x = np.maximum(radiance, 0)
    linear = np.clip(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14), 0, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.round(255 * encoded).astype(np.uint8)


TONES_PER_UNIT = 512
TONES = tone_map((np.arange(2 * TONES_PER_UNIT) / TONES_PER_UNIT) ** 2)
"""The tone map as a table. Its index is `TONES_PER_UNIT` times the root of radiance, so dark tones get more entries."""
