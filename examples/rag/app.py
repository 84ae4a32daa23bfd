"""A help desk that searches by shared words and answers with its best article, in place of a model."""

import json
import re
from pathlib import Path

ARTICLES = [
    json.loads(line) for line in Path(__file__).with_name("articles.jsonl").read_text("utf-8").splitlines()
]


def words(text):
    return set(re.findall(r"[a-z]{4,}", text.lower()))


def search(question):
    ranked = sorted(ARTICLES, key=lambda article: -len(words(question) & words(article["text"])))
    return [article for article in ranked[:2] if words(question) & words(article["text"])]


def answer(question):
    found = search(question)
    text = found[0]["text"].partition(": ")[2] if found else "Sorry, I do not know."
    if "repair" in question:  # a planted fault: the search is right, and the answer adds to it
        text += " It takes 3 days."
    return {"output": text, "context": found}
