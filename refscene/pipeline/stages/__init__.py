"""The four stages of a run, in order."""

from refscene.pipeline.stages import publish, render, sample, validate

STAGES = (sample.STAGE, validate.STAGE, render.STAGE, publish.STAGE)
