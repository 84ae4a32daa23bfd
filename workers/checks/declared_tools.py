"""The tools that a suite's targets declare."""

from ...schemas.base import Json
from ...schemas.suite import Suite


def declared_tools(suite: Suite) -> list[dict[str, Json]]:
    """For each target that declares any, their settings by name."""
    declared = (target.get("tools") for target in suite.targets.values())
    return [
        {name: tool if isinstance(tool, dict) else {} for name, tool in tools.items()}
        for tools in declared
        if tools and isinstance(tools, dict)
    ]
