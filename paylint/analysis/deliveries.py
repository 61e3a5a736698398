"""What protects a webhook from a delivery that comes twice, or late."""

import ast
import re
from collections.abc import Iterator

from paylint.analysis.repeats import state_name
from paylint.analysis.webhooks import Webhook
from paylint.faults.conditions import outcome_of
from paylint.faults.events import Event, Guard, Kind
from paylint.faults.values import REQUEST, STORED, VERIFIED, Condition, Filter, among
from paylint.knowledge.vocabulary import Outcome
from paylint.program.scopes import Function


def can_overwrite_success(webhook: Webhook, write: Event) -> bool:
    if _has_opaque_test(webhook, write):
        return False
    for condition in _state_conditions(write):
        outcomes = {outcome_of(webhook.vocabulary, state) for state in condition.states}
        allows_success = (
            Outcome.SUCCESS in outcomes if condition.relation == "is" else outcomes.isdisjoint((Outcome.SUCCESS, None))
        )
        # Where success is among the states listed, leaving it is meant.
        if not allows_success or condition.relation == "is" or not condition.states:
            return False
    return True


def is_deduplicated(webhook: Webhook, effect: Event) -> bool:
    if _has_opaque_test(webhook, effect) or _is_guarded_by_caller(webhook):
        return True
    if any(_excludes_repeat(webhook, guard) for guard in effect.guards):
        return True
    if any(_shuts_out_own_result(webhook, effect, condition) for condition in _state_conditions(effect)):
        return True
    made = [each for each in webhook.events(Kind.CREATE) if each.serial <= effect.serial or effect.in_transaction]
    return any(_is_unique(webhook, each) for each in made)


def _is_about_record(guard: Guard) -> bool:
    return isinstance(guard.site.node, ast.expr) and (
        STORED in guard.origins or guard.origins.isdisjoint((REQUEST, VERIFIED))
    )


def _state_conditions(event: Event) -> Iterator[Condition]:
    own = [guard for guard in event.guards if _is_about_record(guard)]
    queried = [found.condition for found in among(event.record.union(*(guard.origins for guard in own)), Filter)]
    found = [*queried, *(guard.condition for guard in own if guard.condition)]
    return (condition for condition in found if condition.relation in ("is", "is not"))


def _has_opaque_test(webhook: Webhook, event: Event) -> bool:
    """A test of where the record stands whose meaning is not known, such as `payment.is_final`."""
    vocabulary = webhook.vocabulary
    for guard in event.guards:
        if _is_about_record(guard) and guard.condition is None:
            names = re.findall(r"\w+", ast.unparse(guard.site.node))
            if any(vocabulary.has("standing_words", name) or vocabulary.outcome(name) for name in names):
                return True
    return any("transition" in function.decorator_names for function in event.stack)


def _shuts_out_own_result(webhook: Webhook, effect: Event, condition: Condition) -> bool:
    """Whether the state that this delivery leaves behind fails the condition the next time."""
    listed = set(map(state_name, condition.states))
    alongside = [
        write
        for write in webhook.events(Kind.WRITE)
        if write.field == condition.name and write.state and _on_one_path(write, effect)
    ]
    written = {state_name(write.state) for write in alongside if write.state}
    return condition.relation == "is" or not (written and listed) or not listed.isdisjoint(written)


def _on_one_path(one: Event, other: Event) -> bool:
    taken = {(guard.site.node, guard.holds) for guard in other.guards}
    return one.statements[0].scope is other.statements[0].scope and not any(
        (guard.site.node, not guard.holds) in taken for guard in one.guards
    )


def _excludes_repeat(webhook: Webhook, guard: Guard) -> bool:
    node = guard.site.node
    if not isinstance(node, ast.expr) or guard.condition:
        return False
    if webhook.vocabulary.has("repeat_words", ast.unparse(node)) and (
        STORED in guard.origins or not isinstance(node, ast.Compare)
    ):
        return True
    if STORED not in guard.origins:
        return False
    # Finding the record that the event is about excludes nothing; finding no earlier record does.
    is_none = isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is)
    is_lookup = isinstance(node, ast.Name | ast.Call | ast.Await) or (
        isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot)
    )
    return guard.holds == is_none if is_lookup else not isinstance(node, ast.BoolOp)


def _is_guarded_by_caller(webhook: Webhook) -> bool:
    """A handler that is reached out of sight may come after a check there."""
    if webhook.is_routed:
        return False
    callers = webhook.world.program.scopes_naming(webhook.handler.name)
    return any(
        not isinstance(each, Function) or webhook.vocabulary.has("repeat_words", each.source) for each in callers
    )


def _is_unique(webhook: Webhook, created: Event) -> bool:
    """A row whose second insert would fail, and with it the rest of the delivery."""
    if created.returned:
        return False
    if created.model is None:
        return webhook.vocabulary.has("delivery_records", created.subject)
    module, node = created.model.module, created.model.node
    declared = "\n".join(module.lines[node.lineno - 1 : node.end_lineno])
    return bool(re.search(r"unique=True|unique_together|UniqueConstraint|OneToOne", declared))
