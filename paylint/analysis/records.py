"""What is stored of a payment, and whether it is committed before the call."""

from paylint.analysis.entries import is_view
from paylint.analysis.tables import Cell, Flow, varying
from paylint.faults.events import Event, Kind
from paylint.faults.injection import Fault
from paylint.faults.values import STORED, Fresh, among
from paylint.knowledge.vocabulary import Outcome


def is_durable(flow: Flow, made: Fresh) -> bool:
    """Whether a value is committed to storage before the call."""
    before = flow.success.before(Kind.ASSIGN, Kind.SAVE, Kind.CREATE, Kind.COMMIT)
    holding = [event for event in before if any(each.identity == made.identity for each in among(event.origins, Fresh))]
    return any(_is_committed(flow, event) for event in holding)


def _is_committed(flow: Flow, event: Event) -> bool:
    cell = flow.success
    later = [each for each in cell.before(Kind.SAVE, Kind.COMMIT) if each.serial > event.serial]
    if any(each.kind is Kind.COMMIT and not each.in_transaction for each in later):
        return True
    written = event.kind is not Kind.ASSIGN and not event.deferred
    saved = written or any(not each.deferred and each.kind is Kind.SAVE for each in later)
    # Code that commits by hand after the call has a transaction open during it.
    by_hand = any(each.subject == "commit" for each in cell.after(Kind.COMMIT)) and not any(
        each.subject == "commit" for each in cell.before(Kind.COMMIT)
    )
    return saved and not event.in_transaction and not (by_hand and event.statements[-1].scope in flow.functions)


def unrecorded(flow: Flow) -> tuple[Event, bool] | None:
    """The payment's record where it is made too late, or is rolled back by an error of the call; and which it is."""
    vocabulary, cell = flow.world.knowledge.vocabulary, flow.success

    def of_payments(events: list[Event]) -> list[Event]:
        kinds = ("payment_records", "maybe_payment_records")
        return [event for event in events if any(vocabulary.ends_with(kind, event.subject) for kind in kinds)]

    def of_purchases(events: list[Event]) -> list[Event]:
        """Where there is no payment record, an order, a subscription or any row with an amount stands for one."""
        kinds = ("payable_records", "billed_records")
        about_money = [
            event for event in events if event.field or any(vocabulary.ends_with(kind, event.subject) for kind in kinds)
        ]
        return [event for event in about_money if not is_mere_log(event)]

    def is_mere_log(event: Event) -> bool:
        """A `PaymentLog` with an amount is many a project's only record of a payment."""
        is_of_payments = event.field and vocabulary.starts_with("payment_records", event.subject)
        return vocabulary.ends_with("log_records", event.subject) and not is_of_payments

    unsaved = [event for event in cell.before(Kind.CREATE) if _is_first_saved_later(cell, event)]
    made_before = [event for event in cell.before(Kind.CREATE) if event not in unsaved]
    made_after = [*unsaved, *cell.after(Kind.CREATE)]
    later_payments = of_payments(made_after)
    if earlier := of_payments(made_before) or ([] if later_payments else of_purchases(made_before)):
        lost = not any(_is_committed(flow, event) for event in earlier) and _rolls_back(flow, earlier[0])
        return (earlier[0], True) if lost else None
    if not unsaved and any(event.outcome and event.outcome.is_open for event in cell.before(Kind.WRITE)):
        return None
    if any(vocabulary.ends_with("form_objects", event.subject) for event in cell.before(Kind.SAVE)):
        return None
    to_stored_rows = [event for event in cell.after(Kind.WRITE) if not among(event.record, Fresh)]
    updated = of_payments(to_stored_rows)
    if not later_payments:
        # A stored row that can be marked as failed stands for the payment, whatever it is called.
        updated += [
            each for each in to_stored_rows if each.outcome is Outcome.FAILURE and each.model and not each.returned
        ]
    later = later_payments or of_purchases(made_after)
    return (later[0], False) if later and not updated and not _is_given_record(flow) else None


def _is_first_saved_later(cell: Cell, made: Event) -> bool:
    """An instance is made before the call, and nothing at all is stored from then until after it."""
    stored = [each for each in cell.before(Kind.SAVE, Kind.COMMIT, Kind.CREATE) if each.serial > made.serial]
    is_saved_later = any(each.subject == made.subject for each in cell.after(Kind.SAVE))
    return made.deferred and is_saved_later and all(each.kind is Kind.CREATE and each.deferred for each in stored)


def keeps_no_record(flow: Flow) -> bool:
    """A view moves money that no stored row asks for, and itself stores nothing."""
    stores = (Kind.CREATE, Kind.SAVE, Kind.COMMIT, Kind.WRITE, Kind.SCHEDULE)
    stored = [event for event in flow.success.events if event.kind in stores and not event.returned]
    return is_view(flow.entry) and not stored and STORED not in flow.send.request and not _is_given_record(flow)


def _is_given_record(flow: Flow) -> bool:
    """The call is made for a stored payout, refund or payment, so a row made afterwards is only its ledger entry."""
    operation = flow.send.operation
    names = {"payout": ("payout", "withdrawal"), "refund": ("refund",)}.get(operation, ("payment", "charge"))
    return any(parameter in names for function in flow.functions for parameter in function.parameters)


def _rolls_back(flow: Flow, record: Event) -> bool:
    outermost = [end.at for end in flow.success.after(Kind.COMMIT) if not end.in_transaction][:1]
    for cell in flow.cells(Fault.READ_TIMEOUT):
        ends = cell.after(Kind.COMMIT, Kind.ROLLBACK)
        # Only a savepoint is rolled back where the transaction round it ends as it does after a success.
        if record.in_transaction and any(end.kind is Kind.COMMIT and end.at in outermost for end in ends):
            continue
        never_committed = bool(flow.success.after(Kind.COMMIT)) and not record.in_transaction
        if ends[0].kind is Kind.ROLLBACK if ends else never_committed:
            return True
    return False


def has_lasting_key(flow: Flow) -> bool:
    """Whatever is new in the key is stored before the call."""
    key = flow.send.key
    if key is None:
        return flow.send.key_may_be_hidden
    # A row that is made only where none is stored yet is found the next time.
    return all((each.kind == "row" and STORED in key.origins) or is_durable(flow, each) for each in varying(key))
