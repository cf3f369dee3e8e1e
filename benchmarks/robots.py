"""Robots told from the user agent alone."""

from pathlib import Path

from apache_adaptive.logs.user_agents import is_declared_robot

from .measuring import table


def main(data: Path) -> None:
    robots, browsers = (
        (data / "agents" / f"{n}.txt").read_text().splitlines() for n in ("robots", "browsers")
    )
    browsers = [agent for agent in browsers if agent.startswith(("Mozilla/", "Opera/"))]
    rows = (
        [name, len(agents), f"{sum(map(is_declared_robot, agents)) / len(agents):.1%}"]
        for name, agents in (("crawlers", robots), ("browsers", browsers))
    )
    table("Robots", ["user agents", "count", "flagged"], rows)
