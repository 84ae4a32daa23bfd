"""The engine as a Celery worker, and what workers share through Redis."""
