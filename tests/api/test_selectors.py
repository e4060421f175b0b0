import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from karmada_py.api.selectors import (
    ClusterIdentity,
    SelectorError,
    compile_cluster_affinity,
    compile_label_selector,
    compile_requirement,
    parse_label_selector,
    untolerated_taint,
)

words = st.sampled_from(["a", "b", "example.com/c:d"])
labels = st.dictionaries(words, words)
EAST = ClusterIdentity("east", {"tier": "prod"}, region="us", zones=("us-1", "us-2"))


@given(words, st.lists(words), labels)
def test_negative_operators_are_the_complement_of_positive_ones(key, values, found):
    for positive, negative in (("In", "NotIn"), ("Exists", "DoesNotExist")):
        assert compile_requirement(key, positive, values)(found) != compile_requirement(key, negative, values)(found)


@given(labels, labels)
def test_match_labels_equal_one_in_expression_each(wanted, found):
    expressions = [{"key": key, "operator": "In", "values": [value]} for key, value in wanted.items()]
    by_expressions = compile_label_selector({"matchExpressions": expressions})
    assert compile_label_selector({"matchLabels": wanted})(found) == by_expressions(found)


def test_an_unknown_operator_is_an_error_and_not_a_match():
    with pytest.raises(SelectorError, match="'in'"):
        compile_label_selector({"matchExpressions": [{"key": "a", "operator": "in"}]})


def field(key, operator, *values):
    return {"fieldSelector": {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}}


@pytest.mark.parametrize(
    ("affinity", "matches"),
    [
        (None, True),
        ({"clusterNames": ["east"], "exclude": ["east"]}, False),
        ({"clusterNames": ["east"], "labelSelector": {"matchLabels": {"tier": "test"}}}, False),
        (field("zone", "In", "us-2"), True),
        (field("zone", "NotIn", "us-2"), False),
        (field("provider", "NotIn", "aws"), True),
    ],
)
def test_an_affinity_matches_when_all_its_parts_do(affinity, matches):
    assert compile_cluster_affinity(affinity)(EAST) == matches


@pytest.mark.parametrize(
    ("toleration", "tolerated"),
    [
        ({"operator": "Exists"}, True),
        ({"key": "gpu", "value": "a100"}, True),
        ({"key": "gpu", "value": "t4"}, False),
        ({"key": "gpu", "operator": "Exists", "effect": "NoExecute"}, False),
    ],
)
def test_a_toleration_must_cover_key_value_and_effect(toleration, tolerated):
    taint = {"key": "gpu", "value": "a100", "effect": "NoSchedule"}
    assert (untolerated_taint([taint], [toleration]) is None) == tolerated


@pytest.mark.parametrize(
    ("text", "selected"),
    [
        ("", True),
        ("app=web, tier==1", True),
        ("app!=web", False),
        ("other!=web", True),
        ("app in (db, web),tier", True),
        ("app notin (db,web)", False),
        ("!other,tier>0", True),
        ("!app", False),
        ("app=", False),
    ],
)
def test_a_typed_selector_means_what_it_does_to_kubectl(text, selected):
    assert parse_label_selector(text)({"app": "web", "tier": "1"}) is selected


@given(st.text() | st.text("a1=!,() in<"))
def test_any_typed_selector_is_a_test_or_a_selector_error(text):
    with contextlib.suppress(SelectorError):
        assert parse_label_selector(text)({"a": "1"}) in (True, False)
