"""The usage that an application reports, in whichever provider's or framework's words."""

from ...schemas.base import Json
from ...schemas.models import APIS, Price
from ...schemas.reply import Reply, Tokens
from ...schemas.traces import Trace
from ..providers.chat import openai_tokens
from ..providers.messages import anthropic_tokens
from ..providers.pricing import cost


def reply_of(trace: Trace, price: Price | None) -> Reply:
    """Raises ValueError if the usage is not made of numbers."""
    usage = trace.usage or {}
    model = trace.model or usage.get("model")
    try:
        tokens, cost_usd = _tokens(usage), usage.get("cost_usd")
        if cost_usd is None and tokens and (model or price):
            api, _, name = (model or "").partition(":")
            cost_usd = cost(None, name if api in APIS else model or "", tokens, price)
        if min(cost_usd or 0, *(vars(tokens).values() if tokens else [0])) < 0:
            raise ValueError
        return Reply(
            text=trace.text,
            messages=trace.messages,
            context=trace.context,
            model=model,
            tokens=tokens,
            cost_usd=cost_usd,
            metered=tokens is not None or cost_usd is not None,
        )
    except (ValueError, TypeError, AttributeError):
        raise ValueError(
            "its usage should be like {input_tokens: 120, output_tokens: 30, cost_usd: 0.01}"
        ) from None


def _tokens(usage: Json) -> Tokens | None:
    if "prompt_tokens" in usage:
        return openai_tokens(usage, "prompt_tokens", "completion_tokens")
    if "cache_read_input_tokens" in usage or "cache_creation_input_tokens" in usage:
        return anthropic_tokens(usage)
    if tokens := openai_tokens(usage, "input_tokens", "output_tokens"):
        details = usage.get("input_token_details") or {}  # LangChain's
        tokens.cache_read = int(
            tokens.cache_read or usage.get("cache_read_tokens") or details.get("cache_read") or 0
        )
        written = usage.get("cache_write_tokens") or details.get("cache_creation")
        tokens.cache_write = int(tokens.cache_write or written or 0)
    return tokens
