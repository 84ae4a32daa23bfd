"""A loopback stand-in for the providers."""
