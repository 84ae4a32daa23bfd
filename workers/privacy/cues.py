"""Names and addresses that the words around them give away. They add to what a model finds."""

from collections.abc import Iterable, Iterator

import regex

from .spans import Span, matches, merged

_WORD = r"\p{Lu}[\p{Latin}'’-]{1,30}"
_FULL_NAME = rf"{_WORD}(?: (?:\p{{Lu}}\.? |(?:van|von|de|da|di|del|der|bin|al) )?{_WORD}){{0,3}}"
_NAMES = [
    # A mention, but not a decorator or a package's scope.
    regex.compile(r"(?m)(?<![^\s(])(?!^@\S+$)@([A-Za-z]\w{2,30}+(?:\.\w+)*+)(?![(/-])"),
    regex.compile(
        rf"(?:\b(?:Mr|Mrs|Ms|Miss|Dr|Prof)\.? |(?i:\b(?:my|his|her|first|last|full|maiden|given) name"
        rf"(?: is|'s|:) |\bcall me |\bsurname(?: is|:) ))({_FULL_NAME})"
    ),
    regex.compile(
        r"(?i:\bmy (?:first |last |full )?name(?: is|'s) )(?!(?:not|on|in|the|a|still|also|wrong"
        r"|missing|\w{3,}ed|\w+ly|spelt|incorrect)\b)(\p{Ll}{2,30})\b"
    ),
    regex.compile(
        r"(?:氏名|お?名前|宛名|名義)(?:: ?|は、?)([\p{Han}\p{Katakana}ー]{2,8}"
        r"(?: [\p{Han}\p{Katakana}ー]{1,8})?)(?=です|と申|$|\s)"
    ),
    regex.compile(
        r"(?<![\p{Han}\p{Katakana}ー])([\p{Han}\p{Katakana}ー]{1,8}"
        r"(?: [\p{Han}\p{Katakana}ー]{1,8})?)と申します"
    ),
]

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
_UNIT = r"(?:Apt|Apartment|Suite|Ste|Unit|Flat|Floor)\.? ?#?\d{1,5}[A-Z]?"
_POSTCODE = r"[A-Z]{2},? \d{5}(?:-\d{4})?|(?i:[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d)"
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
        r"\b(?:(?i:P\.? ?O\.? Box) \d{1,6}|(?:Apt|Suite)\.? #?\d{1,5}[A-Z]?|(?:PSC"
        r"|Unit) \d{1,5},? Box \d{1,5}|[ADF]PO A[AEP] \d{5})\b"
    ),
    regex.compile(
        r"(?i:\b(?:zip|post(?:al)?) ?(?:code)?(?: is|:)? )(\d{4,6}(?:-\d{4})?"
        r"|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2})\b"
    ),
    regex.compile(r"(?:〒 ?|(?<=郵便番号[は: ]{0,2}))\d{3}-?\d{4}"),
    regex.compile(
        rf"{_JAPANESE_WORD}{{0,10}}(?:(?<=[都道府県])\p{{Hiragana}}{{2,5}})?[市区町村郡]"
        rf"(?:{_JAPANESE_WORD}|[のが]|\p{{Hiragana}}{{3,8}}(?=\d-\d)){{0,16}} ?"
        rf"(?:{_BLOCK}(?:丁目|番地?|-(?=\d))){{1,3}}(?:\d{{1,4}}号?(?:-\d{{1,4}})?)?"
        rf"(?: ?[\p{{Han}}\p{{Katakana}}ーA-Za-z]{{2,20}} ?\d{{1,4}}(?:号室?|階|F|(?![\d-])))?"
    ),
]
_HOUSE_BEFORE = regex.compile(rf"(?r)(?<![\w.,$#-])(?:{_NUMBER},? ){{1,2}}(?:{_STREET_WORD} ){{0,3}}")
_HOUSE_AFTER = regex.compile(
    rf"(?: {_STREET_WORD}){{0,2}}(?: \p{{Ll}}{{1,5}}\.)? (?!(?:19|20)\d\d\b){_NUMBER}\b(?![.,:]\d|%)"
)
_GAP = r"\.?(?:,? ?\n[ ,>]{0,4}|, | )"
_REST = regex.compile(
    rf"{_GAP}(?:{_UNIT}|{_POSTCODE}|\d{{4,6}}(?:-\d{{3,4}})?)\b|(?:,? ?\n[ ,]{{0,4}}|, ){_WORD}"
    rf"(?: {_WORD}){{0,2}}(?=,? (?:{_POSTCODE}|\d{{4,5}})\b)"
)
_ONLY_GAP = regex.compile(rf"{_GAP}|")
_REACH = 80
_NAME_GAP = regex.compile(r"[ ・]?")


def find_names_and_addresses(text: str, entities: Iterable[Span]) -> list[Span]:
    """`entities` are a model's. A place is private only as part of an address."""
    entities = list(entities)
    places = [span for span in entities if span.kind == "place"]
    addresses = [span for pattern in _ADDRESSES for span in matches("address", pattern, text)]
    addresses += [span for span in entities if span.kind == "address"]
    addresses += _numbered_places(text, places)
    names = [span for pattern in _NAMES for span in matches("name", pattern, text)]
    names += [span for span in entities if span.kind == "name"]
    return [*_completed(text, merged(addresses), places), *_joined(text, merged(names))]


def _numbered_places(text: str, places: list[Span]) -> Iterator[Span]:
    for place in places:
        before = _HOUSE_BEFORE.match(text, max(0, place.start - _REACH), place.start)
        after = _HOUSE_AFTER.match(text, place.end)
        if after or (before and not regex.match(r"(?:19|20)\d\d\b", before[0])):
            yield Span(
                "address", before.start() if before else place.start, after.end() if after else place.end
            )


def _completed(text: str, addresses: list[Span], places: list[Span]) -> Iterator[Span]:
    """With the flat, town and postcode that follow."""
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
        yield address._replace(end=end)


def _joined(text: str, names: list[Span]) -> list[Span]:
    """A family name and a given name are one person."""
    result: list[Span] = []
    for name in names:
        if result and _NAME_GAP.fullmatch(text, result[-1].end, name.start):
            result[-1] = result[-1]._replace(end=name.end)
        else:
            result.append(name)
    return result
