"""Posts a slot's report. The URL is a secret: it is in no log, error or file."""

import asyncio
import html
import os
from urllib.parse import urlsplit

from ...schemas.base import Json, digest
from ...schemas.errors import InputError
from ...schemas.schedule import Report, Webhook
from .report import report_lines

BACKOFF_S = (1, 2, 4, 15, 60, 120)
_LONGEST_WAIT_S, _TIMEOUT_S = 120, 15
_SLACK_BLOCKS, _SLACK_CHARACTERS = 50, 3000


def webhook_url(webhook: Webhook) -> str:
    url = os.environ.get(webhook.url_env, "").strip()
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:  # whose text may quote the URL
        pass
    raise InputError(f"set the environment variable {webhook.url_env} to the webhook's http(s) URL")


def slack_message(report: Report) -> Json:
    """Plain text throughout, so that a name or a reason can neither ping a channel nor hide a link."""
    lines = [html.escape(line, quote=False)[:_SLACK_CHARACTERS] for line in report_lines(report)]
    return {
        "text": lines[0],
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": line, "emoji": False}}
            for line in lines[:_SLACK_BLOCKS]
        ],
    }


def deliver(webhook: Webhook, report: Report) -> str:
    """Returns 'sent', or what went wrong."""
    body = slack_message(report) if webhook.format == "slack" else report.model_dump(mode="json")
    headers = {"Idempotency-Key": digest([report.schedule, report.suite, report.slot])[:32]}
    return asyncio.run(_post(webhook_url(webhook), body, headers))


async def _post(url: str, body: Json, headers: dict[str, str]) -> str:
    import aiohttp

    outcome = ""
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_TIMEOUT_S), trust_env=True) as session:
        for wait_s in (*BACKOFF_S, None):
            asked_s = 0
            try:
                async with session.post(url, json=body, headers=headers, allow_redirects=False) as reply:
                    if 200 <= reply.status < 300:
                        return "sent"
                    outcome = f"HTTP {reply.status}"
                    if reply.status < 500 and reply.status not in (408, 429):
                        break
                    if (asked := reply.headers.get("Retry-After", "")).isdecimal():
                        asked_s = min(int(asked), _LONGEST_WAIT_S)
            except (aiohttp.ClientError, TimeoutError, ValueError) as error:
                outcome = type(error).__name__  # its text may quote the URL
            if wait_s is not None:
                await asyncio.sleep(max(wait_s, asked_s))
    return outcome
