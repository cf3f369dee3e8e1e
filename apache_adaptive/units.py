"""Units of time. A time is in seconds, unless its name ends in _US or it is an event's.

Events are timed in microseconds since 1970, and an event's UTC day is `time // DAY_US`.
"""

import time

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

SECOND_US = 1_000_000
MINUTE_US = MINUTE * SECOND_US
DAY_US = DAY * SECOND_US


def now_us() -> int:
    return time.time_ns() // 1000
