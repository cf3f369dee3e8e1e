"""Text reduced to what matters for matching: no case, no accents, one term a word."""

import re
import unicodedata

# Only marks that writers treat as optional. Kana voicing and Indic vowel signs make another word.
_OPTIONAL = re.compile(
    "["
    r"\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f"  # Latin, Greek and Cyrillic accents
    r"\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    r"\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc"  # Arabic vowels and elongation
    r"\u00ad\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff"  # soft hyphens, joiners, variation selectors
    "]"
)
# Letters that Unicode does not take apart into a base and an accent.
_PLAIN = {"ı": "i", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "æ": "ae", "œ": "oe"}

# To `re`, a combining mark is not part of a word.
MARKS = r"\u0300-\u036f" + "".join(
    mark for mark in map(chr, range(0x0483, 0x1E00)) if unicodedata.category(mark)[0] == "M"
)
# Korean has spaces, but joins particles to its nouns, so whole words would seldom match.
_UNSPACED = (
    r"\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece"  # Thai, Lao
    r"\u1000-\u103f\u1780-\u17d3"  # Burmese, Khmer
    r"\u3005-\u3007\u3041-\u309a\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff"  # kana
    r"\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
    r"\uac00-\ud7a3"  # Hangul
)
_LETTER = rf"[^\W_{_UNSPACED}]"

# Spelled without +, which would stop `re` from skipping quickly to the first character.
UNSPACED_RUN = re.compile(f"[{_UNSPACED}][{_UNSPACED}]*")
# A word, or a run of a script that does not show where its words end. Also fits unfolded text.
WORD = re.compile(rf"{_LETTER}+(?:[{MARKS}]+{_LETTER}*)*|[{_UNSPACED}]+")
_ASCII_WORD = re.compile("[a-z0-9]+")


def fold(text: str) -> str:
    """`text` without case, accents or compatibility forms. Its length may change."""
    if text.isascii():
        return text.lower()
    # Decomposing comes first because it can yield capitals: ℡ is TEL.
    text = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold())
    for letter, plain in _PLAIN.items():
        text = text.replace(letter, plain)
    return unicodedata.normalize("NFC", text)


def terms(text: str) -> list[str]:
    """The folded words of `text` in order, with overlapping bigrams for unspaced scripts."""
    text = fold(text)
    if text.isascii():
        return _ASCII_WORD.findall(text)
    words = WORD.findall(text)
    if not UNSPACED_RUN.search(text):
        return words
    return [term for word in words for term in split_unspaced(word)]


def split_unspaced(word: str) -> list[str]:
    """The overlapping bigrams of an unspaced run; any other word stays whole."""
    if len(word) < 3 or not UNSPACED_RUN.match(word):
        return [word]
    return [word[at : at + 2] for at in range(len(word) - 1)]
