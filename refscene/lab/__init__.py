"""The lab: an agent's own experiments on a hidden scene, within a budget.

Examples:
    ```python
    from refscene.lab import Lab

    lab = Lab("for_agent", "PACKAGE_ID")
    print(lab.call("look").data["bodies"])
    fall = lab.call("drop", body="object_1", height=0.1)
    lab.call("submit", theta={"object_1.restitution": 0.4})
    ```
"""

from refscene.errors import LabError
from refscene.lab.session import Lab, Result
from refscene.lab.solver import identify

__all__ = ["Lab", "LabError", "Result", "identify"]
