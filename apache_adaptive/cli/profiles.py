"""The command profiles."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import click

from .root import Context, json_option, main, site_option
from .terminal import print_json, printable

if TYPE_CHECKING:
    from ..profiles.profile import Profile


@main.command()
@click.option(
    "--compare-keys", is_flag=True, help="Compare sessions keyed by cookie and by address."
)
@site_option
@json_option
@click.pass_obj
def profiles(context: Context, compare_keys: bool, site: str | None, as_json: bool) -> None:
    """Show the usage profiles of the latest snapshot."""
    from ..snapshots.usage import UsageSnapshots

    settings = context.as_owner()
    if compare_keys:
        _compare_keys(context, site, as_json)
        return
    chosen = context.site(site)
    found = UsageSnapshots(settings.site_dir(chosen.name)).latest_manifest().profiles
    names = chosen.report.names
    named = [replace(each, label=names.get(each.id, each.label)) for each in found.profiles]
    if as_json:
        rest = {"unassigned": found.unassigned, "similarity": found.similarity}
        print_json({"profiles": list(map(asdict, named)), **rest})
        return
    print(f"{'id':>4} {'sessions':>9} {'URLs':>6} {'intra':>6} {'inter':>6}  label and prefixes")
    for profile in named:
        _print_profile(profile)
    print(f"{'':>4} {found.unassigned:>9,}{'':>23}unassigned")
    print(f"\nSimilarity: {found.similarity}. A prefix's number is its mean URLs per session.")
    if any(profile.sampled for profile in named):
        print("~ marks distances estimated from a sample.")


def _print_profile(profile: "Profile") -> None:
    mark = "~" if profile.sampled else ""
    intra = f"{mark}{profile.intra:.3f}"
    inter = "-" if profile.inter is None else f"{mark}{profile.inter:.3f}"
    numbers = f"{profile.id:>4} {profile.sessions:>9,} {profile.urls:>6,} {intra:>6} {inter:>6}"
    print(f"{numbers}  {printable(profile.label)}")
    for prefix in profile.prefixes[:4]:
        print(f"{prefix.degree:>43.2f}  {prefix.prefix}")


def _compare_keys(context: Context, site: str | None, as_json: bool) -> None:
    from ..evaluation.cookie_or_address import compare_keys

    comparison = compare_keys(context.settings, context.site(site))
    if as_json:
        print_json(asdict(comparison))
        return
    print(f"{'keyed by':<10}{'sessions':>10}{'profiles':>10}{'intra':>8}{'inter':>8}")
    for name, side in (("cookie", comparison.cookie), ("address", comparison.address)):
        print(
            f"{name:<10}{side.sessions:>10,}{side.profiles:>10}{side.intra:>8.3f}{side.inter:>8.3f}"
        )
    print(f"{comparison.shared_profiles} profiles are common to both.")
