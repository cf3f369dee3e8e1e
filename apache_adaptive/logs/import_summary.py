"""What an import has done, and what the operator should know about it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from .line_outcomes import Outcome
from .request_lines import query_hint

_QUOTED_CHARACTERS = 300


@dataclass
class ImportSummary:
    tallies: Counter[str] = field(default_factory=Counter)
    new_events: int = 0
    expired: int = 0
    first_unreadable: str | None = None
    likely_proxies: set[str] = field(default_factory=set)
    missed_parameters: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)

    @property
    def skipped(self) -> dict[str, int]:
        """The number of lines for each reason, largest first."""
        counts = self.tallies.most_common()
        return {why: count for why, count in counts if count and why != Outcome.PAGE_VIEW}

    def discount_views(self, count: int, why: Outcome) -> None:
        if count:
            self.tallies[Outcome.PAGE_VIEW] -= count
            self.tallies[why] += count

    def format_problems(self, name: str) -> Iterator[str]:
        """For the summary of one file, which `name` names."""
        if self.first_unreadable and self.tallies[Outcome.UNREADABLE] == self.tallies.total():
            yield (
                f"{name}: no line could be read. The first is:\n"
                f"  {self.first_unreadable[:_QUOTED_CHARACTERS]!a}\n"
                "Give its LogFormat string from Apache's configuration with --log-format."
            )
        if count := self.tallies[Outcome.ADDRESS_FIRST]:
            yield (
                f"{name}: {count:,} lines have an address where the usual formats name a vhost, "
                "and were skipped. Give the LogFormat string from Apache's configuration with "
                "--log-format."
            )
        if self.tallies[Outcome.NO_SITE]:
            yield f"{name}: its lines name no site, and there are several; pick one with --site"

    def include(self, other: "ImportSummary") -> None:
        self.tallies += other.tallies
        self.new_events += other.new_events
        self.expired += other.expired
        self.first_unreadable = self.first_unreadable or other.first_unreadable
        self.likely_proxies |= other.likely_proxies
        self.missed_parameters |= other.missed_parameters
        self.problems += other.problems

    def hints(self) -> Iterator[str]:
        if self.missed_parameters:
            yield query_hint(self.missed_parameters)
        if self.likely_proxies:
            yield (
                f"Nearly all visitors come from {', '.join(sorted(self.likely_proxies))}. "
                "If that is a proxy, log X-Forwarded-For and list the proxy in "
                "logs.trusted_proxies."
            )
        if self.expired:
            yield (
                f"{self.expired:,} page views are older than sessions.retention. They can be "
                "studied now, but the service (`mine --watch`) would delete them."
            )
        if self.tallies[Outcome.OTHER_SITE] and not self.tallies[Outcome.PAGE_VIEW]:
            yield "The lines are for other vhosts. Name them under `sites`, or as aliases."
