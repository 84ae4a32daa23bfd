"""The pages of `evalfleet serve`."""
