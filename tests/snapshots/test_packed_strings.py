from hypothesis import given
from hypothesis import strategies as st

from apache_adaptive.snapshots.packed_strings import PackedStrings, packed


@given(st.lists(st.text()))
def test_packed_texts_read_back(strings):
    texts = PackedStrings(*packed(strings))
    assert list(texts) == strings and len(texts) == len(strings)
