"""Several servers that share one PostgreSQL database. Only this folder imports psycopg."""

from ..errors import StoreError

try:
    import psycopg  # noqa: F401
except ImportError:
    raise StoreError(
        "store: PostgreSQL needs psycopg 3 and libpq; run `apt install python3-psycopg`, or "
        "`pip install 'apache-adaptive[postgresql]'`"
    ) from None
