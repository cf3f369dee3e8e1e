"""Log times to microseconds since 1970. Every parser raises ValueError on nonsense."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta, timezone

from ..errors import InputError
from ..memo import Memo
from ..units import SECOND_US

# %t is always English, but %{%b}t follows the server's locale.
_MONTH_BEGINNINGS = (
    "jan ene gen|feb fev fév|mar mär mrt maa|apr avr abr|may mai mag mei maj|jun juin giu|"
    "jul juil lug|aug aoû ago|sep set|oct okt ott out|nov|dec déc dez dic des"
)
_SHORTHANDS = {
    "%F": "%Y-%m-%d",
    "%T": "%H:%M:%S",
    "%X": "%H:%M:%S",
    "%R": "%H:%M",
    "%D": "%m/%d/%y",
    "%r": "%I:%M:%S %p",
    "%c": "%a %b %e %H:%M:%S %Y",
}
_PARTS = {
    "%Y": ("year", r"\d{4}"),
    "%y": ("short_year", r"\d\d"),
    "%m": ("month", r"\d\d?"),
    **dict.fromkeys(("%b", "%B", "%h"), ("month_name", r"[^\s\d/,:-]+")),
    **dict.fromkeys(("%d", "%e"), ("day", r" ?\d\d?")),
    **dict.fromkeys(("%H", "%k", "%I", "%l"), ("hour", r" ?\d\d?")),
    **dict.fromkeys(("%p", "%P"), ("half", r"[AaPp][Mm]")),
    **dict.fromkeys(("%a", "%A"), ("weekday", r"[^\s\d,]+")),
    "%M": ("minute", r"\d\d"),
    "%S": ("second", r"\d\d"),
    "%z": ("offset", r"[+-]\d\d:?\d\d|Z"),
    "%Z": ("zone", r"[A-Za-z]+|[+-]\d+"),
    "%s": ("sec", r"\d{1,11}"),
    "%{sec}": ("sec", r"\d{1,11}"),
    "%{msec}": ("msec", r"\d{1,14}"),
    "%{usec}": ("usec", r"\d{1,17}"),
    "%{msec_frac}": ("msec_frac", r"\d{3}"),
    "%{usec_frac}": ("usec_frac", r"\d{6}"),
}


class TimeLayout:
    """A strftime layout, in which %{sec}, %{msec_frac} and the like stand for Apache's extras."""

    def __init__(self, layout: str) -> None:
        layout = re.sub("%.", lambda code: _SHORTHANDS.get(code[0], code[0]), layout)
        self.shape = capturing = ""
        self._parts: set[str] = set()
        for token in re.findall(r"%\{\w+\}|%.|.", layout):
            if len(token) > 1 and token != "%%" and token not in _PARTS:
                raise InputError(f"the time code {token} in the log format is not supported")
            name, shape = _PARTS.get(token, ("", re.escape(token[-1])))
            self.shape += f"(?:{shape})"
            if name and name not in self._parts:
                capturing += f"(?P<{name}>{shape})"
            else:
                capturing += f"(?:{shape})"
            self._parts.add(name)
        self._match = re.compile(capturing).fullmatch

    @property
    def is_complete(self) -> bool:
        needs = ({"year", "short_year"}, {"month", "month_name"}, {"day"}, {"hour"}, {"minute"})
        since_1970 = self._parts & {"sec", "msec", "usec"}
        return bool(since_1970) or all(self._parts & need for need in needs)

    def parse(self, text: str) -> int:
        match = self._match(text)
        if not match:
            raise ValueError(text)
        part = match.groupdict()
        if "usec" in part or "msec" in part:
            return int(part.get("usec") or part["msec"] + "000")
        fraction = int(part.get("usec_frac") or part.get("msec_frac", "0") + "000")
        return int(part.get("sec") or _calendar_time(part).timestamp()) * SECOND_US + fraction


def _calendar_time(part: dict[str, str]) -> datetime:
    hour = int(part["hour"])
    if "half" in part:
        hour %= 12
        if part["half"].lower() == "pm":
            hour += 12
    return datetime(
        int(part.get("year") or datetime.strptime(part["short_year"], "%y").year),
        int(part.get("month") or _month(part["month_name"])),
        int(part["day"]),
        hour,
        int(part["minute"]),
        min(int(part.get("second", 0)), 59),  # A leap second is 60.
        tzinfo=_zone(part.get("offset") or part.get("zone", "")),
    )


def _month(name: str) -> int:
    name = name.encode("latin-1").decode(errors="replace").lower()
    for number, beginnings in enumerate(_MONTH_BEGINNINGS.split("|"), 1):
        if name.startswith(tuple(beginnings.split())):
            return number
    raise ValueError(name)


def _zone(text: str) -> timezone | None:
    """None is this machine's zone, which is what Apache writes when the format names none."""
    if text in ("Z", "UTC", "GMT"):
        return timezone(timedelta())
    if not text.startswith(("+", "-")):
        return None
    digits = text[1:].replace(":", "").ljust(4, "0")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return timezone(-offset if text.startswith("-") else offset)


def standard_time_parser() -> Callable[[str], int]:
    """For what %t puts in brackets: 12/Oct/2026:09:00:00 +0000. ISO 8601 is read too."""
    layout = TimeLayout("%d/%b/%Y:%T %z")
    # Two lookups are much quicker than parsing. Characters 14 to 19 are ":MM:SS".
    hours: Memo[str, int] = Memo(lambda hour: layout.parse(f"{hour[:14]}:00:00{hour[14:]}"))
    within_hour = {
        f":{m:02}:{s:02}": (60 * m + s) * SECOND_US for m in range(60) for s in range(60)
    }

    def parse(text: str) -> int:
        try:
            return hours[text[:14] + text[20:]] + within_hour[text[14:20]]
        except (KeyError, ValueError):
            if "/" in text:
                return layout.parse(text)
            return round(datetime.fromisoformat(text).timestamp() * SECOND_US)

    return parse
