"""What Prometheus and an orchestrator see of evalfleet."""
