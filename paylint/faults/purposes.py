"""Whether a call with no profile moves money, reads a payment or does neither, judged by its words."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from paylint.faults.events import Role
from paylint.knowledge.vocabulary import Vocabulary, words
from paylint.program.scopes import Function

_OPERATION_LISTS = tuple(f"{name}_words" for name in ("refund", "void", "payout", "capture", "authorize", "charge"))
_PREPOSITIONS = {"to", "with", "by", "for", "from", "via"}
_HOST = re.compile(r"^\w+://[^/]*")
_ADDRESS_WORDS = {"url", "uri", "endpoint", "path", "href", "route", "link"}
_FILLER = {
    *(_ADDRESS_WORDS - {"link"}),
    "api",
    "base",
    "v",
    "json",
    "xml",
    "php",
    "do",
    "rest",
    "bulk",
    "single",
    "new",
    "request",
    "self",
    "settings",
}
_QUOTED_OR_ATTRIBUTE = re.compile(r"""["']([\w-]+)["']|\.(\w+_\w+)""")
# These create a payment, which may be one that the customer has yet to make on a hosted page.
_MAY_BE_HOSTED = (
    "payment",
    "pay",
    "transaction",
    "charge",
    "deposit",
    "purchase",
    "bill",
    "topup",
    "collection",
    "recharge",
    "payin",
    "sale",
)


class Purpose(NamedTuple):
    role: Role
    operation: str = ""


OTHER = Purpose("other")


@dataclass
class Evidence:
    """What is known about one call."""

    vocabulary: Vocabulary
    # The functions on the way to it, innermost first.
    stack: list[Function]
    # The names of what is sent, and the short strings among it.
    fields: set[str]
    # Its address, or what it is called on.
    address: str

    @cached_property
    def has_amount(self) -> bool:
        return any(self.vocabulary.has("amount_fields", name) for name in self.fields)

    @cached_property
    def is_about_money(self) -> bool:
        """A file's name alone is too little: `payments/` also holds code that transfers files and authorizes users."""
        near = self.stack[:4]
        names = [self.address, *self.fields, *(f"{function.qualname} {function.parameters}" for function in near)]
        if self.has_amount or any(self.vocabulary.first_of(("money_words", "provider_names"), name) for name in names):
            return True
        return any(self.vocabulary.has("provider_names", function.module.path) for function in near)

    @cached_property
    def is_other_business(self) -> bool:
        """Tax, shipping and the like are sent amounts and "transactions" too."""
        names = [self.address, *(f"{function.module.path} {function.qualname}" for function in self.stack[:2])]
        return any(self.vocabulary.has("other_businesses", name) for name in names)

    @cached_property
    def has_instrument(self) -> bool:
        return any(self.vocabulary.is_one("instrument_fields", name) for name in self.fields)

    @cached_property
    def names_return_page(self) -> bool:
        return any(self.vocabulary.is_one("hosted_request_fields", name) for name in self.fields)

    @cached_property
    def opens_page(self) -> bool:
        """The customer pays later, on a page whose address the reply gives."""
        if self.has_instrument or self.vocabulary.has("pushed_methods", self.address.partition("?")[2]):
            return False
        if self.names_return_page:
            return True
        read = (
            match[1] or match[2]
            for function in self.stack[:6]
            for match in _QUOTED_OR_ATTRIBUTE.finditer(function.source)
        )
        return any(self.vocabulary.is_one("hosted_reply_fields", name) for name in read)

    def operation_in(self, name: str) -> str:
        if self.vocabulary.has("one_step_charges", name):
            return "charge"
        return (self.vocabulary.first_of(_OPERATION_LISTS, name) or "").removesuffix("_words")

    def is_plumbing(self, function: Function) -> bool:
        name = function.name
        return len(words(name)) == 1 or name.startswith("_") or self.vocabulary.has("plumbing_words", name)

    def names_payment(self, name: str) -> bool:
        return self.operation_in(name) not in ("", "void")


def of_request(evidence: Evidence, method: str) -> Purpose | None:
    """An HTTP request, by the last telling part of its URL and else by the functions that make it."""
    segments = _segments(evidence.address)
    if method in ("GET", "HEAD"):
        return _of_read(evidence, segments)
    if method == "DELETE" or evidence.is_other_business:
        return OTHER
    last = segments[-1] if segments else ""
    found = _of_phrase(evidence, last, " ".join(segments[:-1])) if last else None
    # To an existing payment's own address goes a change of its details.
    # The name of a variable says less about one request than the name of the function that makes it.
    if (
        found
        and found.role == "money"
        and "/" not in evidence.address
        and _by_functions(evidence, has_path=False) == OTHER
    ):
        return OTHER
    names_one = evidence.address.rstrip("/").endswith("}") and (method == "PUT" or last in ("payments", "charges"))
    if found and found.operation in ("charge", "payout") and (method == "PATCH" or names_one):
        # Some providers take a refund or a capture there.
        by_name = _by_functions(evidence, has_path=True) if method == "POST" and evidence.has_amount else None
        return by_name if by_name and by_name.operation in ("refund", "capture") else OTHER
    if (
        found is None
        and last
        and evidence.has_amount
        and evidence.has_instrument
        and evidence.vocabulary.has("payable_records", last)
        and not evidence.names_return_page
    ):
        return Purpose("money", "charge")
    return found or _by_functions(evidence, has_path=bool(last))


def _segments(url: str) -> list[str]:
    """The words of each part of a path. Of the unknown parts only those named as an address say anything."""
    path, _, query = _HOST.sub("", url).partition("?")
    found: list[str] = []
    for part in re.findall(r"\{[^{}]*\}|[^/{}]+", path) + re.findall(r"(?:action|command|method|op)=(\w+)", query):
        parts = words(part.strip("{}").replace("()", "").rpartition(".")[2] if part[0] == "{" else part)
        if part[0] == "{" and (
            not parts or parts[-1] not in _ADDRESS_WORDS or {"base", "api"} & set(parts) or (not found and "/" in path)
        ):
            continue
        parts = parts[:-1] if part[0] == "{" else parts
        if telling := [word for word in parts if word not in _FILLER and not word.isdigit()]:
            found.append("_".join(parts if "to" in parts else telling))
    return found


def _of_read(evidence: Evidence, segments: list[str]) -> Purpose | None:
    vocabulary = evidence.vocabulary
    asking = [
        function.name
        for function in evidence.stack[:3]
        if not segments or vocabulary.has("lookup_words", function.name)
    ]
    names = [*segments, *asking]
    if (
        segments
        and vocabulary.ends_with("harmless_words", segments[-1])
        and not vocabulary.has("session_words", segments[-1])
    ):
        return OTHER
    if not any(evidence.names_payment(name) or vocabulary.has("state_fields", name) for name in names):
        return None
    if not (evidence.is_about_money or any(vocabulary.has("payment_records", name) for name in names)):
        return None
    return Purpose("search" if segments and vocabulary.has("search_words", segments[-1]) else "lookup")


def _of_phrase(evidence: Evidence, phrase: str, before: str) -> Purpose | None:
    """The last part of a path or the name of a method, with what leads up to it."""
    vocabulary = evidence.vocabulary
    whole = f"{before} {phrase}"
    names_one = (
        evidence.names_payment(whole) or vocabulary.has("state_fields", whole) or vocabulary.has("push_words", whole)
    )
    is_named = vocabulary.has("sure_operations", whole) or vocabulary.ends_with("payment_records", whole)
    about_payment = is_named or (names_one and evidence.is_about_money)
    if vocabulary.ends_with("harmless_words", phrase) and not _charges_something(evidence, phrase):
        return OTHER
    if vocabulary.starts_with("preparing_words", phrase):
        return OTHER
    if vocabulary.has("search_words", phrase):
        return Purpose("search") if about_payment else OTHER
    if vocabulary.starts_with("lookup_words", phrase) or vocabulary.ends_with("lookup_words", phrase):
        return Purpose("lookup") if about_payment else OTHER
    operation, named = evidence.operation_in(phrase), phrase
    if not operation and (
        vocabulary.starts_with("completing_words", phrase) or vocabulary.ends_with("completing_words", phrase)
    ):
        if vocabulary.ends_with("harmless_words", before):
            return OTHER
        operation, named = evidence.operation_in(before), before
        if operation == "charge" and not vocabulary.has("opening_words", phrase):
            return Purpose("money", operation) if evidence.is_about_money else None
    if not operation:
        return None
    is_topic = named == phrase and not evidence.operation_in(words(phrase)[-1]) and not is_action(vocabulary, phrase)
    if is_topic and not any(vocabulary.ends_with(kind, phrase) for kind in _OPERATION_LISTS):
        return None
    cancelled = " ".join(word for word in words(whole) if not vocabulary.is_one("void_words", word))
    if operation == "void" and not (
        evidence.names_payment(cancelled) or vocabulary.has("undone_states", phrase) or "reversal" in phrase
    ):
        return OTHER
    if operation == "payout" and before.endswith("charges") and "bank_transfer" in phrase:
        # A charge by bank transfer only gives the payer an account to send money to.
        return OTHER
    if operation == "charge" and vocabulary.has("payout_words", before):
        operation = "payout"
    if not (evidence.is_about_money or vocabulary.has("sure_operations", named)):
        return None
    if operation == "authorize" and "oauth" in before:
        return OTHER
    if vocabulary.ends_with("intent_words", named) and "confirm" not in evidence.fields:
        return OTHER
    may_be_hosted = any(word.removesuffix("s") in _MAY_BE_HOSTED for word in words(named)) and "to" not in words(named)
    completes = vocabulary.starts_with("completing_words", phrase) and not vocabulary.has("opening_words", phrase)
    return (
        OTHER
        if operation == "charge" and may_be_hosted and not completes and evidence.opens_page
        else Purpose("money", operation)
    )


def _charges_something(evidence: Evidence, phrase: str) -> bool:
    """`charge_customer` and `transfer_to_account` are actions; `payment_method` and `transfer_recipient` are things."""
    parts = words(phrase)
    return len(parts) > 1 and (
        parts[0] in ("charge", "debit", "bill")
        or (evidence.names_payment(parts[0]) and ("to" in parts or parts[-1] in ("customer", "account")))
    )


def _by_functions(evidence: Evidence, has_path: bool) -> Purpose | None:
    """One address serves everything, or the address is out of sight."""
    for name in sorted(evidence.fields):
        names_operation = (
            name.startswith("=") and len(words(name)) <= 4 and evidence.vocabulary.has("body_operations", name)
        )
        if names_operation and (evidence.has_amount or ("." in name and evidence.is_about_money)):
            return Purpose("money", evidence.operation_in(name) or "charge")
    for index, function in enumerate(evidence.stack[:4]):
        found = _of_phrase(evidence, function.name, "")
        if found and found.role == "lookup" and has_path and not all(map(evidence.is_plumbing, evidence.stack[:index])):
            # What verifies a payment also goes on to do other things.
            return None
        if found and found.role == "money":
            sends_amount = evidence.has_amount or any(
                evidence.vocabulary.has("amount_fields", name) for name in function.parameters
            )
            sure = not has_path and (
                found.operation in ("refund", "payout")
                or evidence.vocabulary.has(
                    "provider_names", f"{evidence.address} {function.module.path} {function.qualname}"
                )
            )
            acts = is_action(evidence.vocabulary, function.name)
            return found if acts and (sends_amount or sure) else None
        if found and (found.role != "other" or not evidence.vocabulary.has("plumbing_words", function.name)):
            return found
    return None


def is_action(vocabulary: Vocabulary, name: str) -> bool:
    """`refund`, `send_payout` and `stripe_charge` move money; `sync_payment` and `on_refund` do not."""
    parts = [
        word
        for word in words(name)
        if not vocabulary.is_one("provider_names", word) and word not in ("async", "try", "api", "auto")
    ]
    phrase = "_".join(parts)
    leads = any(
        vocabulary.starts_with(kind, phrase) for kind in (*_OPERATION_LISTS, "completing_words", "opening_words")
    )
    if not leads or len(parts) == 1:
        return leads
    # `payment_form` and `refund_details` are things.
    objects = (*_OPERATION_LISTS, "payable_records", "operation_objects", "completing_words", "opening_words")
    is_noun = vocabulary.starts_with("payment_nouns", phrase) or parts[0] in ("refund", "payout", "transfer")
    has_object = any(vocabulary.ends_with(kind, phrase) for kind in objects) or not _PREPOSITIONS.isdisjoint(parts)
    return (has_object or not is_noun) and not vocabulary.outcome(parts[-1])


def may_be_provider_method(vocabulary: Vocabulary, name: str) -> bool:
    """A first, cheap look at the name of a method."""
    if name == "raise_for_status":
        return False
    if vocabulary.ends_with("harmless_words", name) and len(words(name)) > 1 and not is_action(vocabulary, name):
        return False
    names_payment = vocabulary.first_of(_OPERATION_LISTS, name) or vocabulary.has("state_fields", name)
    if any(
        vocabulary.is_one(kind, name) for kind in ("lookup_words", "search_words", "completing_words", "opening_words")
    ):
        return True
    reads = any(vocabulary.has(kind, name) for kind in ("lookup_words", "search_words"))
    return bool(names_payment) and (reads or is_action(vocabulary, name))


def of_method(evidence: Evidence, name: str, resource: str, sure_receiver: bool) -> Purpose:
    """A method of an injected provider, or of an SDK with no profile."""
    vocabulary = evidence.vocabulary
    if vocabulary.ends_with("store_objects", resource):
        return OTHER
    found = _of_phrase(evidence, name, resource)
    if found is None and sure_receiver and words(name)[:1] == ("charge",):
        return Purpose("money", "charge")
    if (
        found == OTHER
        and sure_receiver
        and evidence.is_about_money
        and ((vocabulary.is_one("lookup_words", name) and name != "get") or vocabulary.is_one("search_words", name))
    ):
        return Purpose("search" if vocabulary.is_one("search_words", name) else "lookup")
    if found and found.role == "money":
        strong = evidence.has_amount or vocabulary.has("sure_operations", f"{name} {resource}")
        is_noun = vocabulary.is_one("payment_nouns", name) and not evidence.has_amount
        return found if not is_noun and is_action(evidence.vocabulary, name) and (sure_receiver or strong) else OTHER
    return found or OTHER
