import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apache_adaptive.pages.terms import fold, terms


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Crème BRÛLÉE", "creme brulee"),
        ("İSTANBUL Işık", "istanbul isik"),
        ("Straße", "STRASSE"),
        ("Łódź Ærø", "lodz aero"),
        ("ΟΔΌΣ", "οδος"),
        ("Ёлка", "елка"),
        ("Tiếng Việt", "tieng viet"),
        ("ＡＢＣ ﬁle", "abc file"),
        ("ｶﾞｲﾄﾞ", "ガイド"),
        ("שָׁלוֹם", "שלום"),
        ("كِتَاب", "كتاب"),
        ("hy\u00adphen", "hyphen"),
    ],
)
def test_case_and_accents_do_not_matter(written, typed):
    assert fold(written) == fold(typed)


@pytest.mark.parametrize("text", ["한국어", "がぎぐ パン", "किताब", "தமிழ்", "ที่นี่"])
def test_marks_that_spell_a_word_are_kept(text):
    assert fold(text) == text
    assert fold(unicodedata.normalize("NFD", text)) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        ("?! —", []),
        ("mod_proxy: HTTP/2", ["mod", "proxy", "http", "2"]),
        ("mod_proxy — Café", ["mod", "proxy", "cafe"]),
        ("हिन्दी किताब।", ["हिन्दी", "किताब"]),
        ("東京都、猫", ["東京", "京都", "猫"]),
        ("Apacheサーバ2", ["apache", "サー", "ーバ", "2"]),
        ("서버를 설정", ["서버", "버를", "설정"]),
        ("ภาษา", ["ภา", "าษ", "ษา"]),
    ],
)
def test_terms_are_words_or_bigrams(text, expected):
    assert terms(text) == expected


@settings(derandomize=True)
@given(st.text())
def test_folding_twice_changes_nothing(text):
    assert fold(fold(text)) == fold(text)


@settings(derandomize=True)
@given(st.text())
def test_terms_hold_no_ascii_punctuation_or_spaces(text):
    assert all(letter.isalnum() or not letter.isascii() for letter in "".join(terms(text)))
