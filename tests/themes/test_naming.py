import pytest

from earful.themes import matrix, name
from earful.themes.space import unit

OTHERS = ["the staff were rude", "far too expensive", "my parcel is late", "cannot log in"]


def name_of(analyzer, quotes):
    mean = unit(matrix(analyzer.embed(OTHERS))).mean(0)
    return name(matrix(analyzer.embed(quotes)), quotes, mean)[0].lower()


@pytest.mark.parametrize("both", [False, True])
def test_a_name_has_an_alternative_only_where_the_points_say_both(analyzer, both):
    forms = ["the room was too {}", "our room was {} all night", "very {} room", "room is too {}"]
    quotes = [form.format(word) for form in forms for word in ("hot", "cold" if both else "hot")]
    named = name_of(analyzer, quotes)
    assert "hot" in named
    assert ("cold" in named) == both
