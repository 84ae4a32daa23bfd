"""Turns support mail into tickets. Keyword rules stand where a model would, so that it needs no key."""

import json
import re
import unicodedata
import zlib
from pathlib import Path

from evalfleet import tool

TOPICS = {
    "damage": "破損|割れ|破れ|壊れ|cracked|broken",
    "delivery": "届きません|届いていません|not arrived",
    "billing": "請求|領収書|charged|receipt",
    "address": "住所|お届け先|address",
}


@tool
def find_order(order):
    return json.loads(Path(__file__).with_name("orders.json").read_text("utf-8")).get(order)


def rehearsed_id(**ticket):
    return {"id": f"T-{zlib.crc32(repr(sorted(ticket.items())).encode()) % 10_000:04}"}


@tool(writes=True, result=rehearsed_id)
def create_ticket(**ticket):
    """evalfleet never runs this: it answers with `rehearsed_id`."""
    with Path("filed.jsonl").open("a", encoding="utf-8") as tracker:
        ticket_id = f"T-{tracker.tell():04}"
        print(json.dumps({"id": ticket_id, **ticket}, ensure_ascii=False), file=tracker)
    return {"id": ticket_id}


def requests_in(mail):
    order = None
    for sentence in re.findall(r"[^。.\n]+", mail):
        if named := re.search(r"B-\d{4}", unicodedata.normalize("NFKC", sentence)):
            order = named[0]
        for topic, words in TOPICS.items():
            if re.search(words, sentence):
                yield {"topic": topic, "order": order, "quote": sentence.strip()}


def file(request, parent=None):
    found = request["order"] and find_order(request["order"])
    ticket = request | {"item": found["item"] if found else None, "parent": parent}
    return create_ticket(**ticket) | ticket


def reply(tickets):
    """As a trace, to which the calls of `@tool` functions are added."""
    return [{"role": "assistant", "content": json.dumps({"tickets": tickets}, ensure_ascii=False)}]


def candidate(mail):
    requests, tickets = list(requests_in(mail)), []
    if len(requests) > 1:
        tickets.append(file({"topic": "summary", "order": None, "quote": mail.splitlines()[0]}))
    parent = tickets[0]["id"] if tickets else None
    tickets += [file(request, parent) for request in requests]
    return reply(tickets)


def current(mail):
    """Stops after two requests, links nothing, and makes up an order when the mail names none."""
    requests = list(requests_in(mail))[:2]
    tickets = [file(request | {"order": request["order"] or "B-1000"}) for request in requests]
    return reply(tickets)
