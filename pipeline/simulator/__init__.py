"""A loopback stand-in for OpenAI and Anthropic, with latency, limits and faults."""

from .behaviour import Behaviour
from .exchange import Answer, Call
from .server import Simulator

__all__ = ["Answer", "Behaviour", "Call", "Simulator"]
