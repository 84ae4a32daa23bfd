"""The manual's pages, parsed."""

import re
from dataclasses import dataclass

from harness import ROOT
from markdown_it import MarkdownIt

PAGES = {
    path.stem: path for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
}


@dataclass
class Block:
    language: str
    text: str

    @property
    def file_name(self):
        """A block that opens with a comment such as `# agent.py` is that file."""
        named = re.match(r"# (\w+\.\w+)\n", self.text)
        return named and named[1]


def tokens(path):
    return MarkdownIt().enable("table").parse(path.read_text("utf-8"))


def blocks(page):
    found = tokens(PAGES[page])
    return [Block(token.info, token.content) for token in found if token.type in ("fence", "code_block")]


def inline(page, *kinds):
    return [child for token in tokens(PAGES[page]) for child in token.children or [] if child.type in kinds]


def anchors(path):
    found = tokens(path)
    titles = [found[place + 1].content for place, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
