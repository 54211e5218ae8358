"""Hypothesis strategies for messages that are nearly right, as text, since some defeat `dumps`."""

import json

from hypothesis import strategies as st

from earful.types import Comment

EDGES = """
    1e308 -1e308 1e999 5e-324 NaN -Infinity -0.0 true null [] {} "" 253402300800 "1e308" "nan"
    "true" "2027-01-04" "0001-01-01" "2027-02-30" "2027-03-28T02:30" "2027-01-04T10:00+99:99"
    "1900-01-01T00:00:00+23:59" "2199-12-31T23:59:60Z" "٢٠٢٧-٠١-٠٤" "\\u0000" "\\ud83d" "\\u200b"
    "a@b(c)" "<@>" "hash:" ":rows" "%s" {"\\u0000":"\\udc00"} {"earful:row":[]}
""".split()

_texts = st.text(st.characters(), max_size=8).map(json.dumps)
_sizes = st.sampled_from([31, 33, 101, 309, 310, 513, 970, 4300, 4301])
_values = st.recursive(
    st.sampled_from(EDGES)
    | _texts
    | (st.integers() | st.floats()).map(json.dumps)
    | _sizes.map(lambda size: "-" + "9" * size)
    | _sizes.map(lambda size: json.dumps("😀" * size)),
    lambda inner: (
        st.builds("{{{}:{}}}".format, _texts, inner)
        | st.builds(lambda value, size: "[" * size + value + "]" * size, inner, _sizes)
    ),
    max_leaves=3,
)


def _record(number, changes):
    fields = {"source": '"shop"', "id": str(number), "text": '"+screen"'} | changes
    return "{" + ",".join(f'"{name}":{value}' for name, value in fields.items()) + "}"


def _damaged(body, at, junk, keep_rest):
    at %= len(body)
    return body[:at] + junk + (body[at:] if keep_rest else b"")


_names = st.sampled_from([*Comment.__struct_fields__, "tags", "deleted", "unknown"])
_records = st.builds(_record, st.integers(0, 999), st.dictionaries(_names, _values, max_size=3))
_arrays = st.lists(_records | _values, max_size=4).map(lambda items: f"[{','.join(items)}]")
_whole = st.builds(
    str.encode, _records | _arrays, st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
)
bodies = (
    _whole
    | st.lists(_records, min_size=1, max_size=3).map(lambda lines: "\n".join(lines).encode())
    | st.builds(_damaged, _whole, st.integers(0), st.binary(max_size=3), st.booleans())
)
