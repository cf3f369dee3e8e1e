"""What an event records. Plain integers: they are stored, and SQLite binds an enum slowly."""

VIEW = 0
AUTHENTICATED_VIEW = 1
# The widget ran on a page, or part of it was fetched. It is a view if the session has none of it.
VIEW_IF_FIRST = 2
REFUSAL = 3  # 401, 403, 404 or 410
REDIRECT = 4
ROBOTS_TXT = 5
SHOWN = 6  # A list of suggestions.
SHOWN_HOLDOUT = 7
CLICK = 8
CLICK_HOLDOUT = 9
PROBE = 10  # Sent by `doctor`.
EDIT = 11  # Some browser wrote to the site, which may therefore have changed.
SAVE = 12  # The same, at a URL at which only an editor saves a page.

# Edits within this many seconds are one event.
EDIT_SECONDS = 5

# The visitor of an event that belongs to no one.
NOBODY = 0

# The kinds up to this one are page views.
LAST_VIEW_KIND = VIEW_IF_FIRST
# After these, a page may have stopped being public.
MAY_BE_PRIVATE = (AUTHENTICATED_VIEW, REFUSAL, REDIRECT)
