"""The four stages of a run, in order."""

from refscene.config.run_config import StageName
from refscene.pipeline.stage import Stage
from refscene.pipeline.stages import publish, render, sample, validate

STAGES = (sample.STAGE, validate.STAGE, render.STAGE, publish.STAGE)


def stages_until(last: StageName) -> tuple[Stage, ...]:
    """Return the stages from the first up to and including `last`."""
    return STAGES[: [stage.name for stage in STAGES].index(last) + 1]
