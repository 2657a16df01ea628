"""Splitting an array of records, against the json module."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlcompare.tables.json_structure import split_records

TEXTS = st.text('[]{},"\\\né', max_size=4)
VALUES = st.recursive(
    st.integers(0, 9) | TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=4
)
RECORDS = st.lists(st.dictionaries(TEXTS, VALUES, max_size=3), min_size=1, max_size=3)


def parse_lines(text):
    return [json.loads(line) for line in split_records(text).splitlines()]


@settings(deadline=None, max_examples=60)
@given(RECORDS, st.sampled_from([None, 1]))
def test_lines_hold_the_records_of_the_array(records, indent):
    assert parse_lines(json.dumps(records, indent=indent, ensure_ascii=False).encode()) == records


@pytest.mark.parametrize(
    "text", ["[]", "[{},]", "[{},,{}]", "[{} {}]", "[{},1]", "[[{}]]", "[{}] [{}]", '[{}] "]', '{"a":[{}]}']
)
def test_other_text_is_not_split(text):
    assert split_records(text.encode()) is None


@pytest.mark.parametrize("text", ['[{"a":"b\nc"}]', "[1 {}]", "[{} 1]", '[{"a":1\n2}]'])
def test_invalid_array_gives_an_invalid_line(text):
    with pytest.raises(json.JSONDecodeError):
        parse_lines(text.encode())
