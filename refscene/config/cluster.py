"""The `cluster` config group: where runs are made. It cannot change a scene."""

from typing import Annotated, Literal

from pydantic import Field

from refscene.scene.values import Count, Frozen, Positive

Several = Annotated[int, Field(strict=True, ge=1)]
Flag = Annotated[bool, Field(strict=True)]
Word = Annotated[str, Field(pattern=r"^[^\r\n]*$", coerce_numbers_to_str=True)]


class Local(Frozen):
    """The settings of `cluster=local`: worker processes on this machine."""

    name: Literal["local"]
    workers: Annotated[Several, Field(le=1024)] | None
    threads: Annotated[Several, Field(le=1024)] | None
    stop_on_failure: Flag = False


class Slurm(Frozen):
    """The settings of `cluster=slurm`: job arrays. conf/cluster/slurm.yaml explains the keys."""

    name: Literal["slurm"]
    partition: Word | None
    account: Word | None
    qos: Word | None
    gres: Word | None
    timeout_min: Several
    mem_gb: Positive
    cpus: Several
    array_width: Several
    max_array_size: Several
    requeue: Count
    setup: tuple[str, ...]
    options: dict[Word, bool | Word]
    threads: Annotated[Several, Field(le=1024)] | None
    wait: Flag = True
    stop_on_failure: Flag = False


Cluster = Annotated[Local | Slurm, Field(discriminator="name")]
