"""Learning which query parameters name a page, from what the site itself publishes.

A canonical link, a sitemap or a known CMS settles it. Any other parameter in a link is put on
trial: the URL is fetched with it and without, to see whether the page changes.
"""

import json
import re
from dataclasses import asdict, dataclass, field
from typing import NamedTuple
from urllib.parse import quote, unquote

from ..pages.cms import Cms
from ..pages.content import Content, Role
from ..pages.url_normalisation import ANY_PATH, PageRules, parameters_of
from .catalogue import Catalogue, Fact

# A kept parameter is stored from the log, so none that may be personal or secret is learned.
_NEVER_LEARNED = re.compile(
    r"""sess|token|nonce|key|pass|pwd|secret|mail|hash|login|^(?:sid|sig|signature|code|auth|u?user\w*)$
    |^(?:s|q|query|search\w*|term|highlight)$
    |^(?:utm|mc|pk|mtm|gad)?_|clid$|^(?:ref|referr?er|source|url|next|return\w*|redirect\w*)$
    |^(?:sort|order)""",
    re.VERBOSE,
)
_PLAIN_NAME = re.compile(r"[\w.\[\]-]{1,40}", re.ASCII)
_MOST_PARAMETERS = 40
# A parameter may do nothing at one path or with one value, as in /out?id=7 and /news?page=1.
_TRIALS_EACH = 9
_TRIALS_AT_ONE_PATH = 3
# A parameter that names pages at this many paths is taken to do so at any.
_MOST_PATHS = 20
# Two pages differ if this much of the text of one is not on the other.
_LEAST_DIFFERENCE = 0.3


class Trial(NamedTuple):
    parameter: str
    target: str
    target_without: str


@dataclass
class _State:
    """
    kept: by path.
    dropped: those that some link has lost, with the links that they are to be tried in.
    failures: how many of those trials each has failed. proven: those that have passed one.
    """

    kept: dict[str, list[str]] = field(default_factory=dict)
    dropped: dict[str, list[str]] = field(default_factory=dict)
    failures: dict[str, int] = field(default_factory=dict)
    proven: list[str] = field(default_factory=list)


def kept_parameters(catalogue: Catalogue) -> dict[str, list[str]]:
    return _read_state(catalogue).kept


class ParameterLearner:
    """It keeps `rules` up to date.

    has_renamed: a parameter is now kept that links have lost, so those must be read again.
    """

    def __init__(self, catalogue: Catalogue, rules: PageRules) -> None:
        self._catalogue = catalogue
        self._rules = rules
        self._state = _read_state(catalogue)
        self.has_renamed = False
        rules.learned = self._state.kept

    def observe(self, target: str, cms: Cms, is_declared: bool) -> None:
        """`target` is of a link on a page that `cms` has made."""
        path, parameters = self._split(target)
        if not path or not self._rules.may_fetch(path):
            return
        # The last is tried first: a CMS puts what matters most at the front.
        for parameter in reversed(parameters):
            if self._rules.keeps(path, parameter):
                continue
            if parameter in cms.parameters or parameter in self._state.proven:
                self._keep(path, parameter)
            elif self._may_learn(parameter):
                if is_declared:
                    self._keep(path, parameter)
                else:
                    self._drop(parameter, None if cms.parameters else target)

    def forget_failures(self) -> None:
        """Their links are then tried again."""
        self._state.failures.clear()
        self._save()

    def next_trial(self) -> Trial | None:
        state = self._state
        for parameter, targets in state.dropped.items():
            if untried := targets[state.failures.get(parameter, 0) :]:
                return self._trial(parameter, untried[0])
        return None

    def decide(self, trial: Trial, page: Content | None, page_without: Content | None) -> None:
        """Each page is None if it could not be read."""
        state = self._state
        if page and (page_without is None or _differ(page, page_without)):
            state.proven.append(trial.parameter)
            path, _ = self._split(trial.target)
            self._keep(path, trial.parameter)
        else:
            state.failures[trial.parameter] = state.failures.get(trial.parameter, 0) + 1
            self._save()

    def _split(self, target: str) -> tuple[str, dict[str, str]]:
        """The name of its path; and each parameter in lower case, with its `name=value`."""
        path, _, query = target.partition("?")
        pairs = {
            unquote(name).lower(): quote(f"{name}={value}", "%=/:,")
            for name, value in parameters_of(query)
        }
        return self._rules.name(path) or "", pairs

    def _may_learn(self, parameter: str) -> bool:
        known = set(self._state.dropped).union(*self._state.kept.values())
        has_room = parameter in known or len(known) < _MOST_PARAMETERS
        return (
            has_room
            and bool(_PLAIN_NAME.fullmatch(parameter))
            and not _NEVER_LEARNED.search(parameter)
        )

    def _trial(self, parameter: str, target: str) -> Trial:
        """Without those that have failed, as one of two that say the same has to stay."""
        path, pairs = self._split(target)
        others = [
            pair
            for name, pair in pairs.items()
            if name != parameter and (self._rules.keeps(path, name) or self._is_undecided(name))
        ]
        path, _, _ = target.partition("?")
        without = f"{path}?{'&'.join(others)}" if others else path
        return Trial(parameter, f"{path}?{'&'.join([*others, pairs[parameter]])}", without)

    def _is_undecided(self, parameter: str) -> bool:
        return parameter in self._state.dropped and parameter not in self._state.failures

    def _keep(self, path: str, parameter: str) -> None:
        state = self._state
        if sum(parameter in kept for kept in state.kept.values()) >= _MOST_PATHS:
            path = ANY_PATH
        state.kept.setdefault(path, []).append(parameter)
        state.failures.pop(parameter, None)
        if state.dropped.pop(parameter, None) is not None:
            self.has_renamed = True
        self._save()

    def _drop(self, parameter: str, to_try: str | None) -> None:
        is_new = parameter not in self._state.dropped
        targets = self._state.dropped.setdefault(parameter, [])
        if to_try and len(targets) < _TRIALS_EACH and self._tells_more(parameter, to_try, targets):
            targets.append(to_try)
            is_new = True
        if is_new:
            self._save()

    def _tells_more(self, parameter: str, target: str, earlier: list[str]) -> bool:
        path, pairs = self._split(target)
        others = list(map(self._split, earlier))
        at_this_path = sum(other_path == path for other_path, _ in others)
        is_new_value = all(other[parameter] != pairs[parameter] for _, other in others)
        return is_new_value and at_this_path < _TRIALS_AT_ONE_PATH

    def _save(self) -> None:
        self._catalogue.set_fact(Fact.PARAMETERS, json.dumps(asdict(self._state)))


def _read_state(catalogue: Catalogue) -> _State:
    return _State(**json.loads(catalogue.fact(Fact.PARAMETERS) or "{}"))


def _differ(page: Content, other: Content) -> bool:
    if page.title != other.title:
        return True
    shared = {line.text for line in other.lines}
    texts = [line.text for line in page.lines if line.role is not Role.ASIDE]
    headings = [line.text for line in page.lines if line.role is Role.HEADING]
    if not shared.issuperset(headings):
        return True
    new = sum(len(text) for text in texts if text not in shared)
    return new > _LEAST_DIFFERENCE * sum(map(len, texts))
