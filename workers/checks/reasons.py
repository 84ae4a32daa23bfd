"""Wording that several scorers' reasons share."""


def in_brief(problems: list[str], most: int = 5) -> str:
    more = [f"and {len(problems) - most} more"] if len(problems) > most else []
    return "; ".join(problems[:most] + more)
