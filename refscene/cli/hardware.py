"""`refscene hardware CELL [OVERRIDES]`: run the layered agent on real arms, or rehearse on simulated ones.

Nothing moves without --move. This has not been run on hardware, and it is no certified safety system.
"""

import argparse

from refscene.agent.policy import AgentConfig
from refscene.cli.console import short
from refscene.config.compose import load_config
from refscene.errors import ConfigError, EpisodeError, plural
from refscene.hardware import ArmDriver, LeRobotArms, SimulatedArms, load_cell, run_on_hardware
from refscene.hardware.operators import terminal

_SOUND_ENDS = ("controller_done", "dry_run", "timeout", "call_limit", "invalid_reply")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene hardware", description=__doc__)
    parser.add_argument("cell", help="the cell's YAML file, or the word `simulated` for the scene of the overrides")
    parser.add_argument("overrides", nargs="*", help="such as robot=, harness= and planner=")
    parser.add_argument("--instruction", help="the task in words; for a simulated scene it is by default the scene's")
    parser.add_argument("--move", action="store_true", help="send the commands; otherwise this is a dry run")
    parser.add_argument("--config-dir", help="a folder of your own configs")
    options = parser.parse_intermixed_args(arguments)
    config = load_config("engine=mujoco", "extension=agent", *options.overrides, config_dir=options.config_dir)
    if not isinstance(policy := getattr(config.extension.leader, "policy", None), AgentConfig):
        raise ConfigError("Only the layered agent runs on hardware, so leave extension= and its policy as they are.")
    driver: ArmDriver
    if options.cell == "simulated":
        driver = simulated = SimulatedArms(config, policy.harness.cameras)
        cell, instruction = simulated.cell, options.instruction or simulated.instruction
    else:
        cell, instruction = load_cell(options.cell), options.instruction
        if not (cell.lerobot and instruction):
            raise ConfigError("Real arms need an --instruction, and a section `lerobot` in the cell's file.")
        driver = LeRobotArms(cell.lerobot)
        print("LeRobot may switch the motors off as it connects and disconnects, in a dry run too. Support the arms.")
        if terminal().ask("Press Enter to connect:") is None:
            raise ConfigError("Real arms need an operator at a terminal.")
    print("The arms will move. Press Enter at any time to stop them." if options.move else "This is a dry run.")
    result, folder = run_on_hardware(
        instruction,
        policy.harness,
        config.robot,
        cell,
        driver,
        move=options.move,
        to=config.output_root / ("rehearsals" if options.cell == "simulated" else "hardware"),
    )
    score = f"a score of {result.score:g} from the operator" if result.judged_by == "operator" else "no score"
    print(f"\nEnded as {result.end_reason}, with {score} and {plural(result.interventions, 'intervention')}.")
    print(f"It {'counts' if result.counts else 'does not count'} in comparisons.\nEpisode  {short(folder)}")
    if result.end_reason not in _SOUND_ENDS:
        raise EpisodeError(result.detail)
    return 0
