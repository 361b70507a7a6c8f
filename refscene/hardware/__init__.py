"""Run the layered agent on real arms. This has not been run on hardware, and it is no certified safety system.

The names in `__all__` are the stable interface. The guide to hardware shows how to use them.
"""

from refscene.hardware.cell import Cell, load_cell
from refscene.hardware.drivers import ArmDriver, Reading
from refscene.hardware.lerobot import LeRobotArms
from refscene.hardware.operators import Operator
from refscene.hardware.session import run_on_hardware
from refscene.hardware.simulated import SimulatedArms

__all__ = ["ArmDriver", "Cell", "LeRobotArms", "Operator", "Reading", "SimulatedArms", "load_cell", "run_on_hardware"]
