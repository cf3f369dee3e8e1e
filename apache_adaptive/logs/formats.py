"""Apache LogFormat strings, compiled to regular expressions.

Lines are Latin-1 text, so that any byte survives, and have been through `hide_escaped_quotes`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ..errors import InputError
from .timestamps import TimeLayout, standard_time_parser

_COMMON = '%h %l %u %t "%r" %>s %b'
_COMBINED = _COMMON + ' "%{Referer}i" "%{User-Agent}i"'
NICKNAMES = {
    "common": _COMMON,
    "combined": _COMBINED,
    "combinedio": _COMBINED + " %I %O",
    "vhost_common": "%v " + _COMMON,
    "vhost_combined": "%v " + _COMBINED,
}

# For each field, the directives that can supply it, best first.
_SOURCES = {
    "vhost": ("v", "V"),
    "address": ("a", "h", "{c}a", "{c}h", "{x-forwarded-for}i", "{x-real-ip}i"),
    "forwarded": ("{x-forwarded-for}i", "{x-real-ip}i", "{cf-connecting-ip}i"),
    "user": ("u",),
    "request": ("r",),
    "method": ("m",),
    "path": ("U",),
    "query": ("q",),
    "status": (">s", "s"),
    "agent": ("{user-agent}i",),
    "cookie": ("{cookie}n", "{adaptive_id}C"),
    "cookies": ("{cookie}i",),
    "type": ("{content-type}o",),
    "purpose": ("{sec-purpose}i", "{purpose}i", "{x-moz}i"),
    "gpc": ("{sec-gpc}i",),
    "dnt": ("{dnt}i",),
}
_DIRECTIVE = re.compile(r"%([<>!\d,]*)(?:\{([^}]*)\})?([<>]?)(?P<letter>\^\w\w|[A-Za-z%])")
_LETTERS = frozenset("aAbBCDefhHiIklLmnoOpPqrRsStTuUvVxXc") | {"^ti", "^to", "^FB"}
_ADDRESS_LIST = r"[^ ]++(?:(?<=,) [^ ]++)*+"


@dataclass(frozen=True)
class LogFormat:
    """A pattern whose named groups are the fields that the format has.

    is_guessed: nobody has said what the fields are.
    """

    pattern: re.Pattern[str]
    parse_time: Callable[[str], int]
    is_guessed: bool = False


def hide_escaped_quotes(text: str) -> str:
    r"""Respell \\ and \" as \x5c and \x22, so that a quoted field is simply [^"]*."""
    return text.replace("\\\\", "\\x5c").replace('\\"', "\\x22") if "\\" in text else text


def usual_format() -> LogFormat:
    """Common or combined, with or without a leading vhost and trailing fields, line by line."""
    pattern = (
        r" *+(?:(?P<vhost>[^ ,]++) (?!- )(?=[^ ]++ [^ ]++ [^\[]))?+"
        rf"(?P<address>{_ADDRESS_LIST}) [^ ]++ (?P<user>-|[^\[]*?) \[(?P<time>[^\]]*+)\] "
        r'"(?P<request>[^"]*+)" (?P<status>\d\d\d) [^ ]++'
        r'(?: "[^"]*+" "(?P<agent>[^"]*+)"|(?! "))(?P<forwarded>.*)'
    )
    return LogFormat(
        re.compile(pattern, re.ASCII | re.DOTALL), standard_time_parser(), is_guessed=True
    )


def pipe_format() -> LogFormat:
    """The line that conf/server.conf defines. Its first field is the version."""
    names = "vhost address forwarded status user cookie skip request agent type outcome"
    fields = "".join(rf"\t(?P<{name}>[^\t]*+)" for name in names.split())
    return LogFormat(re.compile(rf"1\t(?P<time>\d{{1,17}}+){fields}$", re.ASCII), int)


@dataclass(frozen=True)
class _Token:
    text: str
    is_literal: bool = False
    time: TimeLayout | None = None


def compile_format(text: str) -> LogFormat:
    """`text` is a nickname, a format string, or a whole LogFormat line from httpd.conf."""
    tokens = _tokens(_unquote(text))
    time_at = _position_of_time(tokens)
    names = _field_names(tokens) | {time_at: "time"}
    _require_fields(set(names.values()))
    followers = [*tokens[1:], None]
    pattern = "".join(
        _pattern_of(token, names.get(at), following)
        for at, (token, following) in enumerate(zip(tokens, followers, strict=True))
    )
    layout = tokens[time_at].time
    parse_time = layout.parse if layout else standard_time_parser()
    return LogFormat(re.compile(rf" *+{pattern}(?!\S)", re.ASCII), parse_time)


def _field_names(tokens: list[_Token]) -> dict[int, str]:
    """By position, the tokens that supply a field. None supplies two."""
    directives = [None if token.is_literal else token.text for token in tokens]
    names: dict[int, str] = {}
    for name, sources in _SOURCES.items():
        for source in sources:
            if source in directives and directives.index(source) not in names:
                names[directives.index(source)] = name
                break
    return names


def _position_of_time(tokens: list[_Token]) -> int:
    for at, token in enumerate(tokens):
        is_standard_time = token.text == "t" and not token.is_literal
        if is_standard_time or (token.time and token.time.is_complete):
            return at
    raise InputError("the log format has no complete date and time; it needs %t or %{…}t")


def _require_fields(names: set[str]) -> None:
    for needed, remedy in (
        ({"request", "path"}, "request; it needs %r or %U"),
        ({"address", "cookie", "cookies"}, "client; it needs %h or %a"),
        ({"status"}, "status; it needs %>s"),
    ):
        if not names & needed:
            raise InputError(f"the log format has no {remedy}")


def _unquote(text: str) -> str:
    text = text.replace("\\\n", "").strip()
    if text.lower() in NICKNAMES:
        return NICKNAMES[text.lower()]
    if "%" not in text:
        raise InputError(
            f'"{text}" is not a known log format; use {", ".join(NICKNAMES)}, or paste the '
            "LogFormat line from Apache's configuration"
        )
    line = r"""(?:LogFormat\s+)?(?:"((?:[^"\\]|\\.)*)"|'([^']*)')(?:\s+[\w.-]+)?"""
    if quoted := re.fullmatch(line, text, re.IGNORECASE):
        text = quoted[1] or quoted[2]
    escapes = {"t": "\t", "n": "", "r": ""}
    text = re.sub(r'\\([tnr"\\])', lambda escape: escapes.get(escape[1], escape[1]), text)
    return text.encode().decode("latin-1")


def _tokens(text: str) -> list[_Token]:
    tokens: list[_Token] = []
    # Neighbouring %{…}t directives, and the text between them, spell one time.
    pieces = re.split(r"(%\{[^}]*\}t(?:[^%]*%\{[^}]*\}t)*)", text)
    for at, piece in enumerate(pieces):
        if at % 2:  # re.split puts what its group has matched in the odd places.
            tokens.append(_custom_time(piece))
        else:
            tokens += _plain_tokens(piece)
    merged: list[_Token] = []
    for token in tokens:
        if token.is_literal and merged and merged[-1].is_literal:
            token = _Token(merged.pop().text + token.text, True)
        merged.append(token)
    return merged


def _custom_time(piece: str) -> _Token:
    def layout(directive: re.Match[str]) -> str:
        inner = re.sub("^(begin|end):?", "", directive[1]) or "[%d/%b/%Y:%T %z]"
        return inner if "%" in inner else f"%{{{inner}}}"

    return _Token(piece, time=TimeLayout(re.sub(r"%\{([^}]*)\}t", layout, piece)))


def _plain_tokens(text: str) -> list[_Token]:
    tokens = []
    while text:
        if not text.startswith("%"):
            literal = text.partition("%")[0]
            tokens.append(_Token(literal, True))
            text = text[len(literal) :]
            continue
        directive = _DIRECTIVE.match(text)
        if not directive or directive["letter"] not in _LETTERS | {"%"}:
            raise InputError(f'the log format has an unknown directive at "{text[:12]}"')
        before, argument, after, letter = directive.groups()
        name = f"{{{argument.lower()}}}{letter}" if argument else letter
        if letter == "s" and ">" in before + after:  # The final status, not the first.
            name = f">{name}"
        tokens.append(_Token(name, letter == "%"))
        text = text[directive.end() :]
    return tokens


def _pattern_of(token: _Token, name: str | None, following: _Token | None) -> str:
    if token.is_literal:
        return re.escape(token.text)
    group = f"(?P<{name}>" if name else "(?:"
    if token.text == "t":
        return rf"\[{group}[^\]]*+)\]"
    if token.time:
        return f"{group}{token.time.shape})"
    return f"{group}{_field_pattern(token.text, following)})"


def _field_pattern(directive: str, following: _Token | None) -> str:
    """`stop` is the character that ends the field, if the format says."""
    stop = following.text[0] if following and following.is_literal else ""
    letter = directive[-1]
    if letter in "sbBDIOSTkp":  # Statuses, sizes, durations and ports.
        return r"(?:\d++|-)"
    if letter == "q":
        return r"(?:\?\S*?)?"
    if stop in ('"', "\t"):
        return f"[^{stop}]*+"
    if letter == "U":
        return rf"[^?{re.escape(stop)}]*?"
    if "forwarded-for" in directive and stop in ("", " "):
        return _ADDRESS_LIST
    if letter == "r":
        return r"(?:[^ ]++ [^ ]++ HTTP/[\d.]++|.{0,9000}?)" if following else ".*+"
    if letter in "uioenC":  # Free text may hold the separator itself.
        return ".{0,2000}?" if following else ".*+"
    return r"\S*+" if stop == " " or not following else r"\S*?"
