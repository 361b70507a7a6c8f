"""A planner from outside refscene: it taps the first thing that it sees, with the skill in tap.skill."""

from refscene.agent import Call, Planner, PlannerConfig
from refscene.episodes import stereotype


@stereotype.register_config("tapping")
class TappingConfig(PlannerConfig):
    sees = False  # it reads no pictures, so none is drawn for it
    needs = ("detect_objects", "tap")


@stereotype.register_model("tapping")
class Tapping(Planner):
    def decide(self, situation):
        if not situation.turns:
            return Call("detect_objects")
        if things := situation.turns[-1].result.get("objects"):
            x, y, z = things[0]["top"]
            return Call("tap", {"arm": "left" if y > 0 else "right", "position": [x, y, z + 0.01]})
        return Call("done")
