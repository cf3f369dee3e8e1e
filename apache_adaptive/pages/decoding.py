"""From a response's bytes to text."""

import re
from contextlib import suppress

import charset_normalizer
import webencodings

# A tag that can be read as ASCII is not in UTF-16, whatever it says.
_META_CHARSET = re.compile(rb"""(?i)<meta[^>]+charset\s*=\s*["']?(?!utf-16|unicode)([\w:.-]+)""")
# Four times what the HTML standard allows before the charset is declared.
_CHARSET_WITHIN_BYTES = 4096
# Only one for Latin script: given a choice, a short French page is taken for Czech.
_GUESSES = "cp1252 cp1251 koi8_r cp1253 cp1255 cp1256 shift_jis euc_jp euc_kr gbk big5"


def decode(body: bytes, charset: str | None) -> str:
    """As a browser does it, so that a stray byte spoils only itself."""
    encoding = webencodings.lookup(charset or _charset_of(body))
    text, _ = webencodings.decode(body, encoding or "utf-8")
    return text


def _charset_of(body: bytes) -> str:
    if declared := _META_CHARSET.search(body[:_CHARSET_WITHIN_BYTES]):
        return declared[1].decode()
    with suppress(UnicodeDecodeError):
        body.decode()
        return "utf-8"  # A guess would take ten times as long as all the rest of the reading.
    guess = charset_normalizer.from_bytes(body, cp_isolation=_GUESSES.split()).best()
    return guess.encoding.replace("_", "-") if guess else "utf-8"
