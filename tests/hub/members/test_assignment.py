import math
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from karmada_py.hub.members.assignment import Term, spread


def shards(count):
    return [Term(f"replica-{number}", "now") for number in range(count)]


@given(st.sets(st.text(min_size=1, max_size=4), max_size=40), st.integers(1, 6), st.randoms())
def test_every_member_gets_a_shard_and_none_more_than_its_even_share(members, count, rng):
    assigned = spread(members, terms := shards(count))
    assert assigned.keys() == members
    assert max(Counter(assigned.values()).values(), default=0) <= math.ceil(len(members) / count)
    assert spread(rng.sample(sorted(members), len(members)), rng.sample(terms, count)) == assigned


def test_with_no_shard_no_member_is_assigned():
    assert spread({"east"}, []) == {}


def test_most_members_stay_when_a_shard_comes_or_a_member_joins():
    members = {f"member{number}" for number in range(200)}
    before = spread(members, shards(4))
    assert len(before.items() & spread(members, shards(5)).items()) > 140
    assert len(before.items() & spread(members | {"east"}, shards(4)).items()) > 190


def test_a_released_lease_has_no_term_and_one_that_is_taken_again_has_another():
    def lease(holder, acquired):
        return {"spec": {"holderIdentity": holder, "acquireTime": acquired}}

    assert Term.of(lease("", "1")) is Term.of(None) is None
    assert Term.of(lease("a", "1")) != Term.of(lease("a", "2"))
