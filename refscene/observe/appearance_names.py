"""Name colours and textures in English, so that a scene's description follows its config."""

import colorsys

from refscene.scene.schema import Appearance
from refscene.scene.values import Color

_PATTERNS = {
    "wood": "wood",
    "planks": "plank",
    "marble": "marble",
    "granite": "speckled stone",
    "tiles": "tiled",
    "bricks": "tiled",
    "foam": "foam",
    "cardboard": "cardboard",
    "glaze": "glazed",
}
_GREYS = ((0.13, "black"), (0.38, "dark grey"), (0.66, "grey"), (0.85, "light grey"), (1.01, "white"))
_HUES_DEG = (
    (14, "red"),
    (42, "orange"),
    (68, "yellow"),
    (165, "green"),
    (195, "teal"),
    (255, "blue"),
    (300, "purple"),
    (340, "pink"),
    (361, "red"),
)


def color_word(color: Color) -> str:
    """Return the everyday name of a linear RGB colour, such as "dark green" or "cream"."""
    hue, saturation, value = colorsys.rgb_to_hsv(*(channel ** (1 / 2.2) for channel in color))
    if saturation < 0.12 or saturation * value < 0.06:
        return next(word for limit, word in _GREYS if value < limit)
    word = next(word for limit, word in _HUES_DEG if 360 * hue < limit)
    if word in ("orange", "yellow") and saturation < 0.3 and value > 0.8:
        return "cream"
    if word == "orange" and (value < 0.8 or saturation < 0.55):
        return "tan" if value > 0.65 else "brown" if value > 0.4 else "dark brown"
    if value < 0.42:
        return f"dark {word}"
    return f"pale {word}" if saturation < 0.3 and value > 0.7 else word


def with_article(words: str) -> str:
    """Put "a" or "an" before a phrase, according to whether its first letter is a vowel.

    Args:
        words: The phrase, which must not be empty.

    Examples:
        >>> from refscene import kit
        >>> kit.with_article("orange door")
        'an orange door'
    """
    return f"{'an' if words[0].lower() in 'aeiou' else 'a'} {words}"


def surface_words(appearance: Appearance) -> str:
    """Name an appearance's colour, and its texture if it has one, for a scene's description.

    Args:
        appearance: The appearance to name.

    Examples:
        >>> from refscene import kit
        >>> grain = kit.Texture(pattern="wood", size_m=0.8, accent=(0.1, 0.05, 0.02))
        >>> kit.surface_words(kit.Appearance(color=(0.25, 0.12, 0.04), texture=grain))
        'brown wood'
    """
    color, texture = color_word(appearance.color), appearance.texture
    if not texture:
        return color
    if texture.pattern == "checker":
        return f"{color} and {color_word(texture.accent)} chequered"
    return f"{color} {_PATTERNS[texture.pattern]}"
