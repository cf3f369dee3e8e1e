"""Telling the URLs of editors, previews, histories and logins from those of pages."""

import re
from collections.abc import Collection

_TOOL_PARAMETER = re.compile(
    r"""(?:^|[&;])(?:
        (action|do|veaction|task)=(?:edit(?:source)?|submit|delete|remove|history|revisions|diff
                                     |preview|login|logout|register|admin|print|export_\w+)\b
        |(preview|embed|printable)=(?:true|yes|1)\b
        |(preview_id|preview_nonce|elementor-preview|customize_changeset_uuid|replytocom|oldid|diff
          |add-to-cart)=
    )""",
    re.VERBOSE | re.IGNORECASE,
)


def is_back_office(query: str, naming_pages: Collection[str]) -> bool:
    """`naming_pages` are parameters that the operator says name pages, and which so never count."""
    for found in _TOOL_PARAMETER.finditer(query):
        if found[found.lastindex or 0].lower() not in naming_pages:
            return True
    return False
