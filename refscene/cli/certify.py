"""Run `experiment=certificate` from the command line, and print its result."""

from typing import Any

from refscene.cli.console import Terminal, short
from refscene.config.parsing import parse
from refscene.config.run_config import RunConfig
from refscene.pipeline.certify import CertificatePlan, certify, path_of


def print_certificate(config: RunConfig, section: Any) -> None:
    plan = parse(CertificatePlan, section, "certificate")
    with Terminal([config]) as terminal:
        certificate = certify(config, plan.twins, plan.replays, terminal)
    print("", certificate.text(), "", f"Certificate  {short(path_of(config, plan))}", sep="\n")
