"""Celery, set up to carry shards and nothing else.

Each worker process has a queue of its own, so the scheduler knows who holds what, and a short
run never stands in line behind a long one. Celery's redelivery is not used: see `scheduler/dispatch.py`.
"""

import ssl
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import orjson
from celery import Celery

from .link import CELERY_PREFIX, TIMEOUTS, Link

TASK = "evalfleet.shard"
_VERIFY_MODES = {"required": ssl.CERT_REQUIRED, "optional": ssl.CERT_OPTIONAL, "none": ssl.CERT_NONE}


def make_app(link: Link) -> Any:
    app = Celery("evalfleet", set_as_current=False, fixups=[])
    url = urlsplit(link.url)._replace(query="", path=f"/{link.options.get('db', 0)}").geturl()
    app.conf.update(
        # Not `broker_url`, which the CELERY_BROKER_URL of the user's own application would override.
        broker_read_url=url,
        broker_write_url=url,
        broker_use_ssl=_tls_options(link),
        broker_transport_options={
            "global_keyprefix": CELERY_PREFIX,
            **TIMEOUTS,
            "priority_steps": [0],
            "ack_emulation": False,
            "max_retries": 0,
        },
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=0,
    )
    return app


def _tls_options(link: Link) -> dict[str, Any] | None:
    """Left to itself, Celery would accept any certificate."""
    if not link.uses_tls:
        return None
    options = {name: value for name, value in link.options.items() if name.startswith("ssl_")}
    mode = _VERIFY_MODES[options.get("ssl_cert_reqs", "required")]
    return {"ssl_check_hostname": mode != ssl.CERT_NONE} | options | {"ssl_cert_reqs": mode}


def publish(app: Any, worker: str, shard: str) -> None:
    message = app.amqp.create_task_message(worker, TASK, (shard,), argsrepr="(shard)", ignore_result=True)
    with app.producer_or_acquire() as producer:
        # Straight to the queue: declaring it would bring a dead worker's keys back.
        producer.publish(
            orjson.dumps(message.body),  # Celery's own encoder doubles the size of Japanese
            content_type="application/json",
            content_encoding="utf-8",
            exchange="",
            routing_key=worker,
            headers=message.headers,
        )


def consume(app: Any, worker: str, on_shard: Callable[[str], None], on_ready: Callable[[], None]) -> None:
    """Blocks for good. `on_shard` only hands over to the event loop, so one thread is enough."""

    @app.task(name=TASK, shared=False)
    def shard(message: str) -> None:
        on_shard(message)

    app.finalize()
    app.set_current()
    app.set_default()
    app.WorkController(
        hostname=worker,
        queues=[worker],
        pool_cls="solo",
        concurrency=1,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        ready_callback=lambda _: on_ready(),
    ).start()
