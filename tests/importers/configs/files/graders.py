def get_assert(output, context):
    short = len(output) <= context["config"]["most"]
    return {"pass": short, "score": 0.5, "reason": f"{len(output)} characters"}


def is_lower(output, context):
    return output.islower()
