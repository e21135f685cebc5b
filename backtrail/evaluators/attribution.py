"""Why an episode ended as it did, from its tree and the gold, after the fact."""

import itertools
from collections.abc import Sequence

from backtrail.problem import Answer
from backtrail.records import Cause, Diagnosis, Episode, Node, Outcome, Stop, Trace

_FAULTS: dict[str, Cause] = {"unparseable": "unparseable", "truncated": "truncated"}
_LIMITS: dict[str, Cause] = {"budget": "budget", "step_limit": "budget", "too_long": "too_long"}
UNKNOWN = "unknown"


def cause_of(episode: Episode) -> str | None:
    """Why a graded episode missed the right answer, as reports name it. None if it did not."""
    if not episode.metrics or episode.outcome in {"correct", "ungraded"}:
        return episode.diagnosis.cause
    if episode.diagnosis.cause == "budget":
        # Format 1 stored this for a reply that was cut off, and for a prompt that was too long.
        return _FAULTS.get(episode.outcome) or _LIMITS.get(episode.stop, "budget")
    return episode.diagnosis.cause or UNKNOWN


def outcome_of(chosen: Node, solved: bool | None, stop: Stop) -> Outcome:
    if stop == "error":
        return "failed"
    if solved:
        return "correct"
    if chosen.complete:
        return "ungraded" if solved is None else "wrong"
    if stop == "budget":
        return "out_of_budget"
    return "too_long" if stop == "too_long" else chosen.fault or "incomplete"


def credit_ancestors(nodes: Sequence[Node]) -> None:
    """A node leads to a right answer if one is below it, though a later move had to repair it."""
    for node in reversed(nodes):
        follows = node.viable and not node.whole
        if follows and node.parent is not None and not nodes[node.parent].complete:
            nodes[node.parent].viable = True


def diagnose(
    trace: Trace, answers: Sequence[Answer | None], outcome: Outcome, stop: Stop
) -> Diagnosis:
    """`answers[i]` is the answer of node i. Each node's `viable` must already be set."""
    nodes = [node for node in trace.nodes[1:] if not node.fault]
    complete = [node for node in nodes if node.complete]
    right = [node for node in nodes if node.verdict and node.viable]
    # A partial state can hold and still lead nowhere, so accepting one is no error of the judge.
    wrong = [node for node in complete if node.verdict and node.viable is False]
    first = _first_attempt(trace, complete)
    return Diagnosis(
        cause=_cause(trace, outcome, stop),
        any_candidate=outcome == "correct" or any(node.viable for node in complete),
        first_attempt=bool(first and first.viable),
        revised=bool(first and stop != "error" and answers[first.id] != answers[trace.chosen]),
        backtracks=sum(event.kind == "backtrack" for event in trace.events),
        judged_right=len(right),
        false_rejects=sum(node.verdict == "broken" for node in right),
        judged_wrong=len(wrong),
        false_accepts=sum(node.verdict == "sound" for node in wrong),
        # A vote among states also leaves their verdict unknown, but writes no feedback.
        undecided=sum(node.verdict == "unknown" and bool(node.feedback) for node in nodes),
        closing_answer=trace.nodes[trace.chosen].complete and trace.chosen in _closing(trace),
    )


def _closing(trace: Trace) -> set[int]:
    """The nodes of the replies that were asked for once the controller's graph had ended."""
    added = (event.node for event in trace.events if event.kind == "add" and not event.step)
    return {node for node in added if trace.nodes[node].role == "solver"}


def _first_attempt(trace: Trace, complete: Sequence[Node]) -> Node | None:
    """The first complete answer. Of several that one expansion gave, the best-scored."""
    if not complete or complete[0].role != "proposer":
        return complete[0] if complete else None
    first, together = complete[0], set()
    for event in trace.events:
        if event.kind == "add" and event.node >= first.id:
            together.add(event.node)
        elif together:
            break
    rivals = [node for node in complete if node.id in together] or [first]
    return max(rivals, key=lambda node: node.score or 0)


def _cause(trace: Trace, outcome: Outcome, stop: Stop) -> Cause | None:
    if outcome == "failed":
        return "error"
    if outcome in {"correct", "ungraded"} or trace.nodes[0].viable is None:
        return None
    limit = _LIMITS.get(stop)
    if reached := [node for node in trace.nodes[1:] if node.complete and node.viable]:
        if all(map(_rejected, reached)):
            return "pruned"
        unjudged = any(node.verdict for node in trace.nodes) and not any(n.verdict for n in reached)
        return limit if limit and unjudged else "not_selected"
    cause = _FAULTS.get(outcome) or _cause_of_dead_end(trace, limit)
    fooled = cause == "never_proposed" and stop == "finished" and _stopped_on_acceptance(trace)
    return "false_accept" if fooled else cause


def _stopped_on_acceptance(trace: Trace) -> bool:
    """Whether one step judged the last answer sound and selected it, with no rival to it."""
    last, events = trace.nodes[-1], [event[:2] for event in trace.events]
    if not last.complete or last.verdict != "sound":
        return False
    at_once = events[-2:] == [("judge", last.id), ("select", last.id)]
    alone = (("add", last.id - 1), ("add", last.id)) not in itertools.pairwise(events)
    return at_once and alone and trace.events[-2].step == trace.events[-1].step


def _cause_of_dead_end(trace: Trace, limit: Cause | None) -> Cause | None:
    """No right answer was reached: see what became of the states that still led to one."""
    expansions = [event.node for event in trace.events if event.kind == "expand"]
    expanded, depths = {0, *expansions}, [0] * len(trace.nodes)
    children: dict[int | None, list[Node]] = {}
    closing = _closing(trace)
    searched = [node for node in trace.nodes[1:] if node.id not in closing]
    for node in searched:
        children.setdefault(node.parent, []).append(node)
        depths[node.id] = depths[node.parent or 0] + len(node.moves)
    # A whole answer that is only partly filled in is no step of a search.
    steps = [
        node
        for node in trace.nodes
        if node.id in expanded or (node.role == "proposer" and not (node.complete or node.fault))
    ]
    ends = [node for node in steps if node.viable]
    continued = {node.parent for node in ends}
    ends = [node for node in ends if node.id not in continued]
    active = expansions[-1] if expansions else 0
    deepest = max(depths[node.id] for node in ends)
    stuck = [node.id for node in ends if depths[node.id] == deepest]
    if trace.nodes[active].viable is None and not any(node.complete for node in searched):
        stuck.append(active)  # Right or not, it is where the search stalled.
    for replies in map(children.get, stuck):
        if replies and all(reply.fault for reply in replies):
            return _FAULTS[replies[-1].fault]
    # An expansion adds no child if its moves only lead to nodes that the tree already has.
    tried = {*children, *(expanded - _last_expanded(trace) - {active})}
    # A limit is not the cause where the right state had its tries, and they were all wrong.
    if limit and any(n.id not in tried and (n.id == active or not _rejected(n)) for n in ends):
        return limit
    if any(node.viable is None and node.id not in expanded for node in steps):
        # The key cannot say whether a state that the search left behind would have led there.
        return limit
    ends = [node for node in ends if depths[node.id] == deepest]
    left = [node for node in ends if node.id not in expanded]
    if any(node.verdict == "broken" for node in left):
        return "pruned"
    if len(left) == len(ends):
        return "pruned" if any(node.verdict or node.pruned for node in left) else "not_selected"
    return "never_proposed"


def _last_expanded(trace: Trace) -> set[int]:
    """The nodes that were last expanded together. A limit may have cut their replies short."""
    events = itertools.dropwhile(lambda event: event.kind != "expand", reversed(trace.events))
    return {event.node for event in itertools.takewhile(lambda e: e.kind == "expand", events)}


def _rejected(node: Node) -> bool:
    return node.pruned or node.verdict == "broken"
