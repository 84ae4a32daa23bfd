"""Postal addresses, from their form and from the places that a model found."""

from collections.abc import Iterator

import regex

from .cues import CAPITALISED
from .spans import Span, matches, merged

_NUMBER = r"\d{1,6}[A-Za-z]?"
_STREET_WORD = r"(?:\p{Lu}[\p{L}'’.-]{0,30}|\d{1,3}(?:st|nd|rd|th))"
_STREET_TYPE = (
    "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Place|Pl|Square|Sq|Terrace|Way"
    "|Highway|Hwy|Parkway|Pkwy|Circle|Crescent|Close|Trail|Alley|Plaza|Gardens|Row|Loop|Str"
)
_STREET_FIRST = (
    r"Rue|Avenue|Avenida|Avda?\.?|Rua|Calle|Via|Viale|Piazza|Corso|Plaza|Boulevard|Chemin|Quai|[Uu]l\.|rue"
)
_STREET_ENDING = (
    r"stra(?:ss|ß)e|str\.|weg|gasse|platz|allee|straat|laan|vej|gade|gatan?|vägen|veien|vegen|katu|tie"
)
_UNIT = r"(?i:Apt|Apartment|Suite|Ste|Unit|Flat|Floor)\.? ?#?\d{1,5}[A-Z]?"
_POSTCODE = r"[A-Z]{2},? \d{5}(?:-\d{4})?|(?i:[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d)"
_YEAR = r"(?:19|20)\d\d\b"
_HOUSE = rf"(?!{_YEAR}){_NUMBER}\b(?![.,:]\d|%)"
_LINE_BREAK = r",? ?\n[^\w\0]{0,6}"  # with any indent or marks of a quoted message
_GAP = rf"\.?(?:{_LINE_BREAK}|, | )"
_JAPANESE_WORD = r"[\p{Han}\p{Katakana}ー々]"
_BLOCK = r"[\d一二三四五六七八九十]{1,4}"
_ADDRESSES = [
    regex.compile(rf"\b{_NUMBER},? (?:{_STREET_WORD} ){{1,4}}(?i:{_STREET_TYPE})\b(?: [NS]?[EW]?\b(?<! ))?"),
    regex.compile(
        rf"(?i)\b{_NUMBER} (?:(?!(?:the|a|on|in|to|of|down|by|from)\b)[a-z]{{2,20}} ){{1,2}}(?:street"
        rf"|st|avenue|ave|road|rd|blvd|boulevard|lane)\b"
    ),
    regex.compile(
        rf"\b(?:{_NUMBER},? )?(?:{_STREET_FIRST}) (?:\p{{Ll}}{{1,5}} ){{0,2}}"
        rf"(?:{_STREET_WORD},? ){{1,4}}{_NUMBER}\b"
    ),
    regex.compile(rf"\b{_NUMBER},? (?:{_STREET_FIRST})(?: \p{{Ll}}{{1,5}}){{0,2}}(?: {_STREET_WORD}){{1,4}}"),
    regex.compile(rf"\b\p{{Lu}}[\p{{L}}-]{{2,30}} ?(?i:{_STREET_ENDING}) {_NUMBER}\b"),
    regex.compile(
        r"(?i)\b(?:(?:P\.? ?O\.? |Post)Box \d{1,6}|(?:Apt|(?<!test )Suite)\.? #?\d{1,5}[A-Z]?|(?:PSC"
        r"|Unit) \d{1,5},? Box \d{1,5}|[ADF]PO A[AEP] \d{5})\b"
    ),
    regex.compile(
        r"(?i:\b(?:zip|post(?:al)?) ?(?:code)?(?: is|:)? )(\d{4,6}(?:-\d{4})?"
        r"|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2})\b"
    ),
    regex.compile(
        rf"\b(?!(?:The|Wall|Sesame) )(?:{CAPITALISED} ){{1,3}}"
        r"(?:Street|Avenue|Road|Boulevard|Lane)\b(?! \p{Lu}\p{Ll})"
    ),
    regex.compile(
        rf"(?i:\b(?:address(?: is|:)|(?:lives?|living|located) (?:at|on)|(?:ship|deliver|moved?|mail|return)\w{{0,3}}"
        rf"(?: it| this| them)? to))\s+"
        rf"((?:{_NUMBER},? )?(?:{_STREET_WORD} (?:\p{{Ll}}{{2,3}} )?){{0,3}}{_STREET_WORD} {_HOUSE}"
        rf"|{_NUMBER},?(?: {_STREET_WORD}){{1,4}})"
    ),
    # Whatever its language, a line that ends in a number and stands before a flat is a street.
    regex.compile(
        rf"(?r)(?<!\S)(?:{_NUMBER} (?:[^\s\0]+ ){{1,5}}|(?:{_STREET_WORD} ){{1,4}}){_NUMBER}{_GAP}{_UNIT}\b"
    ),
    regex.compile(rf"(?<![\w.,$#-])(?!{_YEAR})\d{{3,5}} (?:{_STREET_WORD} ){{1,4}}{_HOUSE}(?=[,.\n]|$)"),
    regex.compile(r"(?:〒 ?|(?<=郵便番号[は: ]{0,2}))\d{3}-?\d{4}"),
    regex.compile(
        rf"{_JAPANESE_WORD}{{0,10}}(?:(?<=[都道府県])\p{{Hiragana}}{{2,5}})?[市区町村郡]"
        rf"(?:{_JAPANESE_WORD}|[のが]|\p{{Hiragana}}{{3,8}}(?=\d-\d)){{0,16}} ?"
        rf"(?:{_BLOCK}(?:丁目|番地?|-(?=\d))){{1,3}}(?:\d{{1,4}}号?(?:-\d{{1,4}})?)?"
        rf"(?: ?[\p{{Han}}\p{{Katakana}}ーA-Za-z]{{2,20}} ?\d{{1,4}}(?:号室?|階|F|(?![\d-])))?"
    ),
]
_HOUSE_BEFORE = regex.compile(rf"(?r)(?<![\w.,$#-])(?:{_NUMBER},? ){{1,2}}(?:{_STREET_WORD} ){{0,3}}")
_HOUSE_AFTER = regex.compile(rf"(?: {_STREET_WORD}){{0,2}}(?: \p{{Ll}}{{1,5}}\.)? {_HOUSE}")
_TOWN = rf"{CAPITALISED}(?: {CAPITALISED}){{0,2}}"
_BUILDING_BEFORE = regex.compile(rf"(?r)(?<![\w.,$#:-])(?!{_YEAR})\d{{1,6}} ")
_REST = regex.compile(
    rf"{_GAP}(?:{_UNIT}|{_POSTCODE}|\d{{4,6}}(?:-\d{{3,4}})?)\b"
    rf"|(?:(?:{_LINE_BREAK}{_TOWN}){{0,2}}{_LINE_BREAK}|, ){_TOWN}"
    rf"(?=,? (?:{_POSTCODE}|\d{{4,5}})\b)"
)
_ONLY_GAP = regex.compile(rf"{_GAP}|")
_REACH = 80
_AROUND_A_FLAT = regex.compile(rf"(?<!\S)(?:\S++\s{{1,3}}){{0,6}}{_UNIT}(?: \S++){{0,6}}")
_NUMBERED_LINE = regex.compile(r"(?m)^\W{0,6}\d{1,6} \w|\w \d{1,6}[.,]?$")
_LAST_WORDS = regex.compile(r"(?m)(?<!\S)(?:\S++ ){0,5}\d{1,6},?$")
_MOST_WORDS_IN_A_LINE = 6


def find_addresses(text: str, entities: list[Span]) -> Iterator[Span]:
    """`entities` are a model's. A place is private only as part of an address."""
    places = [span for span in entities if span.kind == "place"]
    addresses = [span for pattern in _ADDRESSES for span in matches("address", pattern, text)]
    addresses += [span for span in entities if span.kind == "address"]
    return _completed(text, merged([*addresses, *_numbered_places(text, places)]), places)


def without_likely_addresses(text: str) -> str:
    """Generously, since it only serves to judge the language of the rest."""
    rest = _AROUND_A_FLAT.sub("", text)
    if text.count("\n") < 2 or not _NUMBERED_LINE.search(text):
        return rest
    lines = [line for line in rest.split("\n") if len(line.split()) > _MOST_WORDS_IN_A_LINE]
    return _LAST_WORDS.sub("", "\n".join(lines))


def _numbered_places(text: str, places: list[Span]) -> Iterator[Span]:
    for place in places:
        before = _HOUSE_BEFORE.match(text, max(0, place.start - _REACH), place.start)
        after = _HOUSE_AFTER.match(text, place.end)
        if after or (before and not regex.match(_YEAR, before[0])):
            yield Span(
                "address", before.start() if before else place.start, after.end() if after else place.end
            )


def _completed(text: str, addresses: list[Span], places: list[Span]) -> Iterator[Span]:
    """With a building's number before, and the flat, town and postcode that follow."""
    ends = {span.start: span.end for span in (*places, *addresses)}
    end = 0
    for address in addresses:
        if address.end <= end:
            continue
        end = address.end
        while True:
            gap = _ONLY_GAP.match(text, end)
            if gap and gap.end() in ends:
                end = ends[gap.end()]
            elif rest := _REST.match(text, end):
                end = rest.end()
            else:
                break
        building = _BUILDING_BEFORE.match(text, max(0, address.start - _REACH), address.start)
        yield Span("address", building.start() if building else address.start, end)
