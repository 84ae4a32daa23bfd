"""What a call costs."""

from functools import cache

from ...schemas.models import Price
from ...schemas.reply import Tokens
from .api import Vendor

# Listed prices are flat up to here, so the slow exact calculation is needed once per model, not per call.
_SHORT_PROMPT = 30_000


def cost(
    vendor: Vendor | None, model: str, tokens: Tokens, price: Price | None = None, tier: str | None = None
) -> float | None:
    """USD at the stated price, or else the listed one. None if there is neither.

    Without a vendor, the model's name has to tell.
    """
    if price is None and tokens.input > _SHORT_PROMPT:
        return _listed_cost(vendor, model, tokens, tier)
    price = price or listed_price(vendor, model, tier)
    if price is None:
        return None
    return (
        max(0, tokens.input - tokens.cache_read - tokens.cache_write) * price.input
        + tokens.cache_read * (price.input if price.cache_read is None else price.cache_read)
        + tokens.cache_write * (price.input if price.cache_write is None else price.cache_write)
        + tokens.output * price.output
    ) / 1e6


@cache
def listed_price(vendor: Vendor | None, model: str, tier: str | None = None) -> Price | None:
    samples = {
        "input": Tokens(input=1000, output=0),
        "output": Tokens(input=0, output=1000),
        "cache_read": Tokens(input=1000, output=0, cache_read=1000),
        "cache_write": Tokens(input=1000, output=0, cache_write=1000),
    }
    rates: dict[str, float] = {}
    for kind, tokens in samples.items():
        if (usd := _listed_cost(vendor, model, tokens, tier)) is None:
            return None
        rates[kind] = usd * 1000
    return Price(**rates)


def _listed_cost(vendor: Vendor | None, model: str, tokens: Tokens, tier: str | None) -> float | None:
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=max(tokens.input, tokens.cache_read + tokens.cache_write),
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    context = {"service_tier": tier} if tier else None
    try:
        return float(
            genai_prices.calc_price(usage, model, provider_id=vendor, price_context=context).total_price
        )
    except LookupError:
        return None
