"""A page's date as a visitor reads it."""

from ..config import Words

_MONTHS_IN_A_YEAR = 12


def written_date(date: str, words: Words, language: str) -> str:
    """`date` is YYYY-MM-DD, or empty. It stays so if the months have no names in the language."""
    months = words.months.split(",")
    is_untranslated = words.months == Words.months and language.lower().split("-")[0] != "en"
    if not date or is_untranslated or len(months) != _MONTHS_IN_A_YEAR:
        return date
    year, month, day = date.split("-")
    text = words.date.replace("{day}", day.lstrip("0")).replace("{year}", year)
    return text.replace("{month}", months[int(month) - 1].strip())
