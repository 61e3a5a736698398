"""What protects a webhook from a delivery that comes twice, or late."""

import ast
import re
from collections.abc import Iterator

from paylint.analysis.schedules import state_name
from paylint.analysis.webhook_handlers import is_receiver
from paylint.analysis.webhooks import Webhook, is_about_event, on_one_path, values_tested
from paylint.faults.classes import bases
from paylint.faults.conditions import outcome_of
from paylint.faults.events import Event, Guard, Kind
from paylint.faults.values import REQUEST, STORED, VERIFIED, Condition, Filter, Fresh, among
from paylint.knowledge.vocabulary import Outcome
from paylint.program.scopes import Function, Scope, dotted

_READS_RECORD = re.compile(r"\.objects\b|\.query\b|for_update|repo|_by_\w+\(|\bfind_|fetchone|fetchrow|get_doc\(")
_ORDER_OF_EVENTS = re.compile(r"_at\b|created|time|_ts\b|version|sequence|rank|stat(us|e)", re.IGNORECASE)

# Late deliveries


def is_step_back(webhook: Webhook, write: Event) -> bool:
    """The delivery puts an existing record into an open or a failed state, by code that is in sight."""
    may_update = dotted(write.at.node).endswith(("update_or_create", "upsert"))
    is_new = not may_update and any(each.kind == "row" for each in among(write.record, Fresh))
    # A method known only by its name, such as a framework's `fail()`, checks the transition itself.
    is_out_of_sight = write.spelling.endswith("()")
    if is_new or is_out_of_sight or write.handlers or _follows_own_payment(webhook, write):
        return False
    if _is_meant_to_follow_success(webhook, write):
        return False
    if write.outcome:
        return write.outcome is Outcome.FAILURE or write.outcome.is_open
    is_copied = write.state is None and not write.origins.isdisjoint((REQUEST, VERIFIED))
    return is_copied and not _is_only_for(webhook, write, Outcome.SUCCESS)


def _follows_own_payment(webhook: Webhook, write: Event) -> bool:
    """It records what came of a payout or a refund that the webhook made."""
    return any(
        each.send and each.send.role == "money" and each.serial < write.serial and on_one_path(each, write)
        for each in webhook.events(Kind.SEND)
    )


def _is_meant_to_follow_success(webhook: Webhook, write: Event) -> bool:
    """A reversal or a dispute comes after success, and so does the next bill of a customer who pays each month."""
    vocabulary = webhook.vocabulary
    name = write.at.scope.name
    return (
        vocabulary.ends_with("recurring_payers", write.subject)
        or (vocabulary.has("reversal_words", name) and not vocabulary.has("failure_states", name))
        or _is_only_for(webhook, write, Outcome.UNDONE)
    )


def _is_only_for(webhook: Webhook, write: Event, outcome: Outcome) -> bool:
    """Whether every type or state that the event can have here says this."""
    for guard in filter(is_about_event, write.guards):
        node = guard.site.node
        if isinstance(node, ast.Compare) and guard.holds == isinstance(node.ops[0], ast.Eq | ast.In):
            said = re.findall(r"\w+(?=['\",)\]}]|$)", ast.unparse(node.comparators[0]))
            if said and all(webhook.vocabulary.outcome(each) in (outcome, Outcome.UNDONE) for each in said):
                return True
    return False


def can_overwrite_success(webhook: Webhook, write: Event) -> bool:
    own = (each for each in write.guards if _is_about_record(webhook, each))
    guards = [each for each in own if not (_only_skips_same_state(each) or _only_skips_same_event(webhook, each))]
    # Query builders such as Supabase's put the condition after the update.
    is_filtered_after = re.search(rf"\.(n?eq|in_|not_)\(.{write.field}\b", ast.unparse(write.statements[-1].node))
    if is_filtered_after or any(_compares_times(each) for each in write.guards):
        return False
    if _has_opaque_test(webhook, write, guards):
        return False
    return all(_lets_success_by(webhook, condition) for condition in _state_conditions(write, guards))


def _lets_success_by(webhook: Webhook, condition: Condition) -> bool:
    # Where success is among the states that the record must be in, leaving it is meant.
    outcomes = {outcome_of(webhook.vocabulary, state) for state in condition.states}
    return condition.relation == "is not" and bool(outcomes) and outcomes.isdisjoint((Outcome.SUCCESS, None))


def _only_skips_same_state(guard: Guard) -> bool:
    """`payment.status != new_status` stops a repeat, and lets any other state through."""
    node = guard.site.node
    is_conjunction = isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And) and not guard.holds
    tests = node.values if isinstance(node, ast.BoolOp) and is_conjunction else [node]
    return any(
        isinstance(test, ast.Compare)
        and isinstance(test.ops[0], ast.NotEq if guard.holds else ast.Eq)
        and all(_is_state_variable(side) for side in (test.left, test.comparators[0]))
        for test in tests
    )


def _only_skips_same_event(webhook: Webhook, guard: Guard) -> bool:
    """A test of the record that is kept of the delivery, not of the payment."""
    vocabulary = webhook.vocabulary
    names = _names_in(guard.site.node)
    names += [model for text in values_tested(guard) for model in re.findall(r"\b[A-Z]\w+", text)]
    is_of_delivery = any(vocabulary.has("delivery_records", name) for name in names)
    return is_of_delivery and not _names_written_record(webhook, guard.site.node)


def _compares_times(guard: Guard) -> bool:
    """`event.created < payment.last_event_at`, or the same with versions or ranks."""
    orderings = (each for each in ast.walk(guard.site.node) if isinstance(each, ast.Compare))
    return isinstance(guard.site.node, ast.expr) and any(
        isinstance(each.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE) and _ORDER_OF_EVENTS.search(ast.unparse(each))
        for each in orderings
    )


def _is_state_variable(node: ast.expr) -> bool:
    name = dotted(node)
    return isinstance(node, ast.Name | ast.Attribute) and name.islower() and name.endswith(("status", "state"))


# Tests of where a record stands


def _is_about_record(webhook: Webhook, guard: Guard) -> bool:
    node = guard.site.node
    if not isinstance(node, ast.expr):
        return False
    # A record that was found out of sight carries the origins of the id that it was found by.
    is_read = any(_READS_RECORD.search(text) for text in values_tested(guard))
    return not is_about_event(guard) or is_read or _names_written_record(webhook, node)


def _names_written_record(webhook: Webhook, node: ast.AST) -> bool:
    names = set(map(_record_variable, webhook.writes))
    used = [each.value for each in ast.walk(node) if isinstance(each, ast.Attribute)]
    used += [given for each in ast.walk(node) if isinstance(each, ast.Call) for given in each.args]
    return any(dotted(each) in names for each in used)


def _record_variable(write: Event) -> str | None:
    """`payment`, for `payment.status = ...` and for `payment.set_status(...)`."""
    target = write.at.node.func if isinstance(write.at.node, ast.Call) else write.at.node
    return dotted(target.value) if isinstance(target, ast.Attribute) else None


def _state_conditions(event: Event, guards: list[Guard]) -> Iterator[Condition]:
    queried = [found.condition for found in among(event.record.union(*(guard.origins for guard in guards)), Filter)]
    found = [*queried, *(guard.condition for guard in guards if guard.condition)]
    return (condition for condition in found if condition.relation in ("is", "is not"))


def _has_opaque_test(webhook: Webhook, event: Event, guards: list[Guard]) -> bool:
    """A test of where the record stands whose meaning is not known, such as `payment.is_final`."""
    vocabulary = webhook.vocabulary
    tests = (guard.site.node for guard in guards if guard.condition is None)
    names = (name for test in tests for name in _names_in(test) if not vocabulary.has("amount_fields", name))
    if any(vocabulary.has("standing_words", name) or vocabulary.outcome(name) for name in names):
        return True
    return any("transition" in function.decorator_names for function in event.stack)


def _names_in(test: ast.AST) -> list[str]:
    return re.findall(r"\w+", ast.unparse(test))


# Second deliveries


def is_deduplicated(webhook: Webhook, effect: Event) -> bool:
    guards = [each for each in effect.guards if _is_about_record(webhook, each)]
    return (
        _has_opaque_test(webhook, effect, guards)
        or any(_excludes_repeat(webhook, effect, guard) for guard in effect.guards)
        or any(_shuts_out_own_result(webhook, effect, condition) for condition in _state_conditions(effect, guards))
        or any(_stands_or_falls(webhook, effect, each) for each in _unique_rows(webhook))
        or _uses_up_its_key(webhook, effect)
        or _is_declared_once(webhook, effect)
        or _is_guarded_by_caller(webhook)
    )


def _shuts_out_own_result(webhook: Webhook, effect: Event, condition: Condition) -> bool:
    """Whether the state that this delivery leaves behind fails the condition the next time."""
    listed = set(map(state_name, condition.states))
    if condition.relation == "is" or not listed:
        return True
    tested = dotted(getattr(getattr(condition.site.node, "left", None), "value", None))
    writes = [each for each in webhook.events(Kind.WRITE) if each.field == condition.name and on_one_path(each, effect)]
    own = [each for each in writes if _record_variable(each) == tested]
    if own:
        stopped = {each.at for each in own} - {
            each.at for each in own if each.state and state_name(each.state) not in listed
        }
        return bool(stopped)
    # The write is out of sight, or goes by another name.
    return bool(writes) or not _lets_success_by(webhook, condition)


def _excludes_repeat(webhook: Webhook, effect: Event, guard: Guard) -> bool:
    node = guard.site.node
    if isinstance(node, ast.ExceptHandler):
        return node.type is not None and webhook.vocabulary.has("not_found_errors", ast.unparse(node.type))
    if not isinstance(node, ast.expr) or guard.condition:
        return False
    text = ast.unparse(node)
    if _is_first_sight(guard):
        return True
    is_stored = STORED in guard.origins or any(map(_READS_RECORD.search, [text, *values_tested(guard)]))
    if text.endswith(".exists()") and isinstance(node, ast.Call):
        # Finding the record that the event is about excludes nothing; finding no earlier record does.
        return not guard.holds
    if webhook.vocabulary.has("repeat_words", text) and (is_stored or not _is_equality(node)):
        return True
    if not _is_about_record(webhook, guard) and not isinstance(node, ast.Call | ast.Await):
        return False
    changed = {each.field for each in webhook.events(Kind.ASSIGN, Kind.WRITE) if on_one_path(each, effect)}
    tested = {each.attr for each in ast.walk(node) if isinstance(each, ast.Attribute)} - {effect.field}
    if not tested.isdisjoint(changed) and (not guard.holds or isinstance(node, ast.Compare)):
        return True
    if not is_stored:
        return False
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot):
        return guard.holds == isinstance(node.ops[0], ast.Is)
    if isinstance(node, ast.Compare):
        is_count = getattr(node.comparators[0], "value", None) == 0 and not isinstance(node.left, ast.Attribute)
        return is_count or _is_changed_count(guard) or isinstance(node.ops[0], ast.In | ast.NotIn)
    return (not guard.holds and not isinstance(node, ast.Attribute)) or _is_changed_count(guard)


def _is_first_sight(guard: Guard) -> bool:
    """`get_or_create` made the row, or the id is not among those that were kept."""
    node = guard.site.node
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
        is_id = re.search(r"(id|ref|reference)\W*$", ast.unparse(node.left)) and not isinstance(node.left, ast.Constant)
        return bool(is_id) and guard.holds == isinstance(node.ops[0], ast.NotIn)
    return isinstance(node, ast.Name) and guard.holds and any("_or_create(" in each for each in values_tested(guard))


def _is_equality(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) and isinstance(getattr(node.comparators[0], "value", None), str | None)


def _is_changed_count(guard: Guard) -> bool:
    """The number of rows that a conditional update matched."""
    return bool(among(guard.origins, Filter))


def _stands_or_falls(webhook: Webhook, effect: Event, created: Event) -> bool:
    """If the row cannot be inserted, the effect does not happen or is not committed."""
    is_always_made = created.turns <= effect.turns
    if not on_one_path(effect, created):
        return False
    if created.serial <= effect.serial:
        return is_always_made
    commits = (each for each in webhook.events(Kind.COMMIT) if each.subject == "commit" and on_one_path(each, effect))
    is_committed_first = any(effect.serial < each.serial < created.serial for each in commits)
    # A later row counts unless it is in a block or a helper that only some deliveries get to.
    is_nested = len(created.statements) > len(effect.statements) or (
        created.site.scope is effect.site.scope and created.site.node.col_offset > effect.site.node.col_offset
    )
    is_aside = is_nested and not is_always_made
    return (effect.in_transaction or created.deferred) and not (is_committed_first or is_aside)


def _unique_rows(webhook: Webhook) -> list[Event]:
    return webhook.world.remembered(
        (webhook, "<unique>"), lambda: [each for each in webhook.events(Kind.CREATE) if _is_unique(webhook, each)]
    )


def _is_unique(webhook: Webhook, created: Event) -> bool:
    """A row whose second insert would fail, and with it the rest of the delivery."""
    if created.returned:
        return False
    if created.model is None:
        return webhook.vocabulary.has("delivery_records", created.subject)
    keywords = getattr(created.at.node, "keywords", ())
    given = {each.arg for each in keywords if not re.search("uuid|random|token_|generate", ast.unparse(each.value))}
    for cls in bases(webhook.machine, created.model)[0]:
        for statement in cls.body:
            declared = ast.unparse(statement) if not isinstance(statement, ast.FunctionDef) else ""
            name = declared.partition(" ")[0].rstrip(":")
            is_given = not keywords or not given.isdisjoint((None, name, f"{name}_id"))
            if re.search(r"unique_together|UniqueConstraint|Index\(.*unique=True", declared):
                return True
            if is_given and re.search(r"unique=True|OneToOne" + "|primary_key=True" * (name in given), declared):
                return True
    return False


def _uses_up_its_key(webhook: Webhook, effect: Event) -> bool:
    """The delivery clears or deletes what it found the record by, so that a second one finds nothing."""
    source = "\n".join(function.source for function in effect.stack)
    cleared = re.findall(r"\.(\w+) = None", source)
    if any(re.search(rf"(?:filter|get|first)\w*\([^()]*\b{field} ?=", source) for field in cleared):
        return True
    removals = (call for call in webhook.machine.calls if call.name in ("delete", "adelete", "pop", "getdel"))
    return any(
        on_one_path(call.event, effect)
        and "cache" not in dotted(call.event.at.node)
        and call.event.stack[-1] in effect.stack
        for call in removals
    )


def _is_declared_once(webhook: Webhook, effect: Event) -> bool:
    """A decorator, or a call that raises on a repeat, is named for the job."""
    names = [name for function in effect.stack for name in function.decorator_names]
    for call in webhook.machine.calls:
        is_statement = isinstance(call.event.statements[-1].node, ast.Expr)
        if call.function is None and is_statement and call.event.serial < effect.serial:
            names.append(call.name)
    keywords = getattr(effect.at.node, "keywords", ())
    names += [each.arg for each in keywords if each.arg]
    return any(re.search("idempot|dedup|duplicate|_once|claim", name) for name in names)


def _is_guarded_by_caller(webhook: Webhook) -> bool:
    """A handler that is reached out of sight may come after a check there."""
    if webhook.is_routed:
        return False
    callers = webhook.world.program.scopes_naming(webhook.handler.name)
    return is_receiver(webhook.handler) or any(_may_test_for_repeat(webhook, each) for each in callers)


def _may_test_for_repeat(webhook: Webhook, caller: Scope) -> bool:
    if not isinstance(caller, Function):
        return True
    tests = (each.test for each in caller.statements if isinstance(each, ast.If))
    return "IntegrityError" in caller.source or any(
        webhook.vocabulary.has("repeat_words", ast.unparse(test)) for test in tests
    )
