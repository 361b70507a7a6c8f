"""Let configs and scenes gain fields without changing the ids, locks or bytes of scenes that do not use them.

Whatever is hashed or must be reproducible is dumped through this module. It leaves out every field that was added
after format version 1 for as long as that field has its default. So a new field needs nothing but a default that
means "as before", and that default must then never change.

Fields that are declared outside refscene, by a user's family or planner, are always written.
"""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

_WRITTEN_IN_FORMAT_1 = {
    "Appearance": "roughness metallic texture",
    "Asset": "usd sha256 credit position yaw_deg scale",
    "Body": "pose shapes mass",
    "Camera": "target forward roll_deg rendered",
    "CameraSheet": "convention",
    "ColliderMesh": "yaw_deg",
    "ContactMaterial": "restitution",
    "Drive": "max_effort",
    "Endpoint": "api_key_env timeout_s retries backoff_s options usd_per_million_tokens",
    "Family": "partial probes",
    "Furniture": "units finish",
    "Harness": "note planner prompt skills parameters cameras depth query_budget history_every history_kept "
    "history_shown turns_shown done_claims remote",
    "IsaacRtx": "python",
    "Joint": "frame axis limits damping friction",
    "LinkOverride": "collider",
    "Manifest": "observation_sha256",
    "MassProperties": "center_of_mass principal_axes",
    "Material": "roughness metallic",
    "NoiseLimits": "robust",
    "Parameter": "inert",
    "Physics": "gravity steps_per_second bounce_threshold_m_s",
    "Pose": "position orientation",
    "ProbeSheet": "about",
    "Probes": "shown scored",
    "RectLight": "direction",
    "Remote": "chunk executed image_size history_frames history_every hold_m hold_deg hold_gripper",
    "RulesConfig": "attempts regrasps",
    "Sampling": "others",
    "Scene": "physics joints robots assets facts",
    "ServerAddress": "address api_key_env connect_timeout_s reply_timeout_s",
    "Shape": "kind pose material appearance bevel_m",
    "SlideProbe": "speed",
    "Stereotyped": "stereotype",
    "Texture": "variant",
    "Waypoint": "lean",
    "_Light": "exposure color",
}
"""The fields with a default that format version 1 wrote, by the class that declares them. Never add to this."""


FOR_HASH = "for a hash"
"""The context of a dump in which a field leaves out what differs between machines, such as a path."""


def stable_dump(model: BaseModel, context: str | None = None) -> dict[str, Any]:
    """Dump a model as JSON data, without the fields that came after format version 1 and have their defaults."""
    return model.model_dump(mode="json", exclude=_unused_fields(model), context=context)


def stable_json(model: BaseModel) -> str:
    """Write the data of `stable_dump` as compact JSON text."""
    return model.model_dump_json(exclude=_unused_fields(model))


def _unused_fields(value: Any) -> dict[Any, Any]:
    """Find what to leave out at any depth, as the nested mapping that pydantic's `exclude` takes."""
    if isinstance(value, BaseModel):
        members, defaults = vars(value), _later_defaults(type(value))
    elif isinstance(value, Mapping):
        members, defaults = dict(value), {}
    elif isinstance(value, tuple | list):
        members, defaults = dict(enumerate(value)), {}  # type: ignore[arg-type]
    else:
        return {}
    nested = {name: found for name, member in members.items() if (found := _unused_fields(member))}
    return nested | {name: True for name, default in defaults.items() if members[name] == default}


@cache
def _later_defaults(model: type[BaseModel]) -> dict[str, Any]:
    """The default of each field that refscene added to this model after format version 1."""
    defaults = {}
    for name, field in model.model_fields.items():
        owner = next(base for base in model.__mro__ if name in inspect.get_annotations(base))
        # A constant such as `kind` or `format_version` tells one model from another, so it is always written.
        is_constant = get_origin(field.annotation) is Literal and len(get_args(field.annotation)) == 1
        is_ours = owner.__module__.startswith("refscene.")
        is_released = name in _WRITTEN_IN_FORMAT_1.get(owner.__name__, "").split()
        if is_ours and not (field.is_required() or is_constant or is_released):
            defaults[name] = field.get_default(call_default_factory=True)
    return defaults
