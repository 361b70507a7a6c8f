"""The exception that says why a tool call was not carried out."""

from typing import Any


class ToolRefusal(Exception):
    """A tool call that was refused. The planner is told, and the episode goes on.

    `residual` says by how much the call missed a limit, in `unit`.
    """

    def __init__(self, reason: str, detail: str, residual: float | None = None, unit: str = "") -> None:
        super().__init__(detail)
        self.reason, self.residual, self.unit = reason, residual, unit

    def result(self) -> dict[str, Any]:
        """Return the refusal as the tool result that the planner is shown."""
        measured = {} if self.residual is None else {"residual": round(float(self.residual), 5), "unit": self.unit}
        return {"ok": False, "reason": self.reason, "detail": str(self), **measured}
