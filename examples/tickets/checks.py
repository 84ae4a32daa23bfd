import json


def linked(output, case):
    """One ticket stands alone. Several hang under one summary."""
    tickets = json.loads(output)["tickets"]
    summaries = [ticket for ticket in tickets if ticket["topic"] == "summary"]
    parents = {ticket["parent"] for ticket in tickets if ticket not in summaries}
    if len(tickets) < 2:
        return not summaries and parents <= {None}, "a lone ticket has no parent"
    holds = len(summaries) == 1 and summaries[0]["parent"] is None and parents == {summaries[0]["id"]}
    return holds, "several tickets need one summary as their parent"
