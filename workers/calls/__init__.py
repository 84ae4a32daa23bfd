"""The one path of a model call: cache, limiter, provider, retry, usage."""
