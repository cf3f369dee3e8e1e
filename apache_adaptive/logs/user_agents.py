"""Telling robots by their user agent, from general patterns and not a list of names."""

import re

# Only this much is read, which bounds the time that a made-up one can take.
_LONGEST_AGENT = 500
# Browsers keep the historical prefix, and follow it with a platform in parentheses.
_BROWSER_START = re.compile(r"(?:mozilla|opera)/\d[\d.]*+(?: [^(]*)?\(|(?:e?links|lynx|w3m)\b")
# Robots say what they are, or where to complain.
_PLAIN_WORDS = re.compile(
    r"(?<!cu)bot(?![ot])|crawl|spider|scrap|slurp|headless|lighthouse|http|www\.|@[a-z][\w-]*\.[a-z]"
)
_TRADE_WORDS = re.compile(
    r"""fetch|archiv|index|harvest|extract|pars[ei]|finder|monitor|uptime|check|scan|probe|\bping
    |synthetic|inspect|audit|validat|verif|analy[sz]|survey|research|insight|metri[cx]|test|speed
    |\bperf|\bseo|preview|thumb|screen\s?shot|snapshot|render|capture|phantomjs|selenium|playwright
    |puppeteer|agent|feed|\brss|proxy|python|java/|perl|curl|wget|securit
    |google(?!app|/|\s?(?:pixel|nexus|tv))
    |(?<![\w.])[a-z][\w-]++\.(?:com|net|org|io|ai|co|info|de|fr|ru)\b(?![.\w])""",
    re.VERBOSE,
)
# Only Internet Explorer and a few old browsers call themselves "compatible".
_FALSELY_COMPATIBLE = re.compile(r"compatible(?!; ?(?:msie|konqueror|opera|u;|ms-office))")
# A phone app's built-in browser appends whatever it likes, trade words included.
_IN_APP = re.compile(r"; wv\)|mobile/\w+ (?!safari)")


def is_declared_robot(agent: str) -> bool:
    agent = agent[:_LONGEST_AGENT].lower()
    if (
        not _BROWSER_START.match(agent)
        or _PLAIN_WORDS.search(agent)
        or _FALSELY_COMPATIBLE.search(agent)
    ):
        return True
    return bool(_TRADE_WORDS.search(agent)) and not _IN_APP.search(agent)
