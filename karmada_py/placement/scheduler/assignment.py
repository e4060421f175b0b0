"""Assignment: how many replicas each selected cluster gets. Replicas that are placed move only if they must."""

from collections.abc import Mapping
from functools import partial

from karmada_py.api import kinds
from karmada_py.api.apportion import apportion, apportion_within
from karmada_py.api.plurals import counted
from karmada_py.placement.framework.extension import Offer
from karmada_py.placement.request import Request, Strategy, Term
from karmada_py.placement.scheduler import job_parts
from karmada_py.placement.scheduler.candidates import Candidates, NoPlacementError
from karmada_py.placement.scheduler.spread import Coverage

_CLUSTERS_EXPLAINED = 4


def _is_split_job(request: Request) -> bool:
    return kinds.JOB.matches(request.view.resource) and not request.goes_whole and bool(request.previous)


def assign(candidates: Candidates, selected: list[str]) -> dict[str, int]:
    request = candidates.request
    if request.goes_whole:
        return dict.fromkeys([*selected, *sorted(request.finished.intersection(request.previous))], request.replicas)
    if not candidates.needed:
        # Scaled to nothing, the objects stay where they are.
        return dict.fromkeys([name for name in selected if name in request.previous] or selected, 0)
    if request.indivisible:
        return _together(candidates, selected)
    if _is_split_job(request):
        return _job(candidates, selected)
    return _divided(candidates, selected, request.replicas)


def _divided(candidates: Candidates, selected: list[str], replicas: int) -> dict[str, int]:
    if not candidates.request.placement.follows_room:
        shares = _static(candidates, selected, replicas)
    elif not candidates.tiers:
        shares = _by_room(candidates, selected, replicas)
    else:
        shares, left = {}, replicas
        for tier in sorted({candidates.tiers[name] for name in selected}):
            names = [name for name in selected if candidates.tiers[name] == tier]
            if portion := min(left, sum(candidates.available[name] for name in names)):
                shares |= _by_room(candidates, names, portion)
                left -= portion
        if left:
            raise _no_room(candidates, selected, left, replicas - left)
    return {name: count for name, count in shares.items() if count}


def _uid(candidates: Candidates) -> str:
    return candidates.request.view.template_uid


def _static_weights(candidates: Candidates, selected: list[str]) -> dict[str, int]:
    placement, clusters = candidates.request.placement, candidates.fleet.clusters
    cached = partial(candidates.framework.cached, candidates.fleet)

    def named_by(term: Term) -> list[str]:
        return [name for name, each in clusters.items() if term.tiers[0](each.identity)]

    def weigh_all() -> dict[str, int]:
        weights: dict[str, int] = {}
        for term, weight in sorted(placement.static_weights, key=lambda rule: rule[1]):
            weights |= dict.fromkeys(cached(("named by", term), partial(named_by, term)), weight)
        return weights

    known = cached(placement, weigh_all)
    return {name: known[name] for name in selected if name in known} or dict.fromkeys(selected, 1)


def _static(candidates: Candidates, selected: list[str], replicas: int) -> dict[str, int]:
    weights = _static_weights(candidates, selected)
    caps = {name: candidates.caps.get(name, replicas) for name in weights} if candidates.caps else {}
    if candidates.limits:  # Stuck replicas move only to where they can start.
        caps = {name: min(cap, candidates.available[name]) for name, cap in caps.items()}
        if (total := sum(caps.values())) < replicas:
            raise _no_room(candidates, selected, replicas - total, total)
    elif candidates.evens_out_by_room:
        room = {name: candidates.available[name] for name in weights}
        if (left := replicas - sum(room.values())) <= 0:
            return apportion_within(replicas, weights, room, uid=_uid(candidates))
        open_ = {name: 1 for name in weights if name not in candidates.caps} or weights
        waiting = apportion(left, open_, uid=_uid(candidates))
        return {name: room[name] + waiting.get(name, 0) for name in weights}
    if caps and sum(caps.values()) >= replicas:
        return apportion_within(replicas, weights, caps, uid=_uid(candidates))
    return apportion(replicas, weights, uid=_uid(candidates))


def _by_room(candidates: Candidates, selected: list[str], replicas: int) -> dict[str, int]:
    if candidates.request.is_rebalancing:
        return _share_out(candidates, replicas, {name: candidates.available[name] for name in selected}, {})
    kept = {name: candidates.kept(name) for name in candidates.held if name in selected}
    if (total := sum(kept.values())) >= replicas:
        return kept if total == replicas else _shrunk(candidates, kept, replicas)
    room = candidates.room
    added = _share_out(candidates, replicas - total, {name: room[name] for name in selected}, kept)
    return added | {name: count + added.get(name, 0) for name, count in kept.items()} if kept else added


def _shrunk(candidates: Candidates, kept: Mapping[str, int], replicas: int) -> dict[str, int]:
    """Replicas that are not ready go first."""
    unready = {name: count for name, count in candidates.unready.items() if name in kept}
    ready = {name: count - unready.get(name, 0) for name, count in kept.items()}
    if (missing := replicas - sum(ready.values())) <= 0:
        return _share_out(candidates, replicas, ready, {}, shrinking=True)
    staying = _share_out(candidates, missing, unready, ready, shrinking=True)
    return {name: count + staying.get(name, 0) for name, count in ready.items()}


def _share_out(
    candidates: Candidates,
    replicas: int,
    weights: Mapping[str, int],
    base: Mapping[str, int],
    *,
    shrinking: bool = False,
) -> dict[str, int]:
    """Each weight is also the most that its cluster may get."""
    if (total := sum(weights.values())) < replicas:
        raise _no_room(candidates, list(weights), replicas - total, total + sum(base.values()))
    if candidates.headroom and not shrinking:
        real = {name: weight - candidates.headroom.get(name, 0) for name, weight in weights.items()}
        if (missing := replicas - sum(real.values())) > 0:
            extra = apportion(missing, {name: weights[name] - real[name] for name in weights}, uid=_uid(candidates))
            return {name: real[name] + extra[name] for name in weights}
        weights = real
    request, scores = candidates.request, candidates.preferences
    if candidates.framework.divides and not shrinking:
        offers = [
            Offer(candidates.fleet.clusters[name], candidates.scores.get(name, 0), room)
            for name, room in weights.items()
        ]
        if (shares := candidates.framework.divide(request, offers, replicas)) is not None:
            return dict(shares)
    if request.placement.strategy is Strategy.AGGREGATED or (request.replicas == 1 and len(set(scores.values())) > 1):
        order = sorted(weights, key=weights.__getitem__, reverse=True)
        if scores:
            order.sort(key=scores.__getitem__, reverse=True)
        if base:
            order.sort(key=lambda name: not base.get(name))
        covering, left = {}, replicas
        for name in order:
            covering[name] = weights[name]
            if (left := left - weights[name]) <= 0:
                break
        weights = covering
    return apportion(replicas, weights, uid=_uid(candidates))


def _together(candidates: Candidates, selected: list[str]) -> dict[str, int]:
    request, available = candidates.request, candidates.available
    if ended := [name for name in request.previous if name in request.finished]:
        return {ended[0]: request.replicas}
    weights = {} if request.placement.follows_room else _static_weights(candidates, selected)
    fitting = candidates.ranked(name for name in weights or selected if available[name] >= candidates.needed)
    if not fitting:
        size = sum(role.replicas for role in request.pods_for(request.replicas))
        raise NoPlacementError(
            f"No cluster has room for all {size} pods together. {_limits(candidates, selected)}", room=0
        )
    staying = [] if request.is_rebalancing else [name for name in fitting if name in request.previous]
    return {(staying or sorted(fitting, key=lambda name: -weights.get(name, 0)))[0]: request.replicas}


def _job(candidates: Candidates, selected: list[str]) -> dict[str, int]:
    """A Job's completions cannot change in a member. So a share is kept or given up whole, and finished ones stay."""
    request = candidates.request
    kept = {
        name: count
        for name, count in request.previous.items()
        if name in request.finished or (name in selected and candidates.limits.get(name, 1))
    }
    left = request.replicas - sum(kept.values())
    lost = {*request.previous, *request.view.completions} - kept.keys()
    if not lost:
        return _parallelism(candidates, kept)
    if not (others := [name for name in selected if name not in request.previous]):
        raise NoPlacementError("a Job's share can move only to a cluster that has no share of it yet")
    moved = _divided(candidates, others, max(left, 1))
    return kept | (moved if left > 0 else dict.fromkeys(moved, 0))


def _parallelism(candidates: Candidates, parts: Mapping[str, int]) -> dict[str, int]:
    """Finished parts give up their pods only when those are needed."""
    request, uid = candidates.request, _uid(candidates)
    running = {name: count for name, count in parts.items() if name not in request.finished}
    added = request.replicas - sum(parts.values())
    if not running or not (added or job_parts.awaits_turn(parts, request.finished)):
        return dict(parts)
    if added < 0 or not all(running.values()):
        parts, added = dict.fromkeys(parts, 0), request.replicas - sum(running.values())
    if added <= 0:
        return {**parts, **job_parts.narrowed(running, request.replicas, uid=uid)}
    room = {name: candidates.room[name] if request.placement.follows_room else added for name in running}
    if (total := sum(room.values())) < added:
        raise _no_room(candidates, list(running), added - total, request.replicas - added + total)
    return {**parts, **job_parts.widened(running, added, room, uid=uid)}


def assign_covering(candidates: Candidates, selected: list[str]) -> dict[str, int]:
    """As `assign`, and then moves single replicas until as many groups have one as the spread constraints ask."""
    request, shares = candidates.request, assign(candidates, selected)
    spreads = [spread for spread in candidates.spreads if 1 < spread.least <= candidates.needed]
    if not spreads or request.goes_whole or request.indivisible or _is_split_job(request):
        return shares
    coverage = Coverage(candidates, spreads)
    anchors = coverage.anchors([name for name in selected if name in shares])
    anchors += coverage.anchors([name for name in selected if name not in shares and candidates.available[name]])
    if short := coverage.short():
        raise NoPlacementError(f"the spread by {short[0].by} needs {short[0].least} groups, and {short[1]} have room")
    for name in anchors[: candidates.needed]:
        if name not in shares:
            donor = max(shares, key=lambda other: shares[other] - (other in anchors))
            shares |= {donor: shares[donor] - 1, name: 1}
    return {name: count for name, count in shares.items() if count}


def _no_room(candidates: Candidates, names: list[str], missing: int, found: int) -> NoPlacementError:
    return NoPlacementError(
        f"There is room for {found} of {counted(found + missing, 'replica')}. {_limits(candidates, names)}", room=found
    )


def _limits(candidates: Candidates, names: list[str]) -> str:
    shown = [f"{name}: {candidates.limit(name)}." for name in sorted(names)[:_CLUSTERS_EXPLAINED]]
    return " ".join(shown) + (
        f" {len(names) - len(shown)} more: see `karmada-py why`." if len(names) > len(shown) else ""
    )
