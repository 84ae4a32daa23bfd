"""The tools that a suite's targets are known to have."""

from ..kinds import make_target
from ..targets.function import Function
from ..targets.prompted import Prompted
from ..toolbox import Toolbox
from ..tools.declared import Tool
from ..tools.decorator import marked


def declared_tools(toolbox: Toolbox) -> list[dict[str, Tool]]:
    """For each target that has any. They are read afresh, since a rescore sets no target up."""
    found: list[dict[str, Tool]] = []
    for target in map(make_target, toolbox.suite.targets.values()):
        if isinstance(target, Prompted):
            for name, tool in target.tools.items():
                tool.set_up(name, toolbox)
            found.append(target.tools)
        elif isinstance(target, Function):
            target.connect(toolbox)
            found.append(target.known_tools)
    return [tools for tools in found if tools]


def writes(tool: Tool) -> bool:
    """By the suite's word, or by `@tool`'s."""
    return tool.writes or any(
        mark.writes and mark.function is tool.implementation for mark in marked.values()
    )
