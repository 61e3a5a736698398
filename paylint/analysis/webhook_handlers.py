"""Finds the functions that a webhook may be delivered to, by their names, routes and words."""

import ast
import re

from paylint.analysis.entries import is_view
from paylint.faults.machine import World
from paylint.knowledge.vocabulary import Vocabulary
from paylint.program.scopes import Function, Scope, dotted

_ONLY_IN_WEBHOOKS = (
    r"construct_event|stkCallback|ResultCode|TransAmount|notificationItems|verify_webhook_signature"
    r"|(?i:(?:stripe|paystack|razorpay)[-_]signature|verif[-_]hash)"
)
_EVENT_TYPE = (
    r"""["'](?:payment_intent|checkout\.session|charge|invoice|payment|payout|transfer|refund)"""
    r"""\.(?:succe|complet|paid|captured|failed|payment_)\w*["']"""
)
_NAMES = ("hook", "ipn", "itn", "callback", "notif", "postback", "c2b", "b2c", "b2b", "stripe_event", "payment_event")
_DECLARES_WEBHOOK = rf"^[ \t]*(?:(?:async )?def |class |@)[^\n]*?(?i:{'|'.join(_NAMES)})"
_MOUNTS_WEBHOOKS = r"""prefix=["'][^"'\n]*(?:webhook|ipn)"""
_CLUES = (
    *_NAMES,
    *("construct_event", "resultcode", "transamount", "signature", "verif-hash", "verif_hash"),
    *(".succe", ".complet", ".paid", ".captured", ".failed", ".payment_"),
)
_NEEDS_LOGIN = re.compile(r"login_required|LoginRequired|current_user|request\.user\b|detail=True|IsAdminUser")
_SERVES_BROWSER = re.compile(r"[Rr]edirect|render")


def possible_handlers(world: World, money_files: list[str]) -> list[Function]:
    """Views come first, since the other functions are best judged as a view reaches them."""
    vocabulary = world.knowledge.vocabulary
    files = list(dict.fromkeys([*money_files, *_webhook_files_beside(world, money_files)]))
    pattern = "|".join((_DECLARES_WEBHOOK, _MOUNTS_WEBHOOKS, _ONLY_IN_WEBHOOKS, _EVENT_TYPE))
    scopes: list[Scope] = world.program.scopes_matching(pattern, files, _CLUES)
    for module in world.program.modules(path for path in files if _is_webhook_file(vocabulary, path)):
        scopes += [module, *module.definitions]
    nearby = dict.fromkeys(
        each for scope in scopes for each in (scope, *scope.definitions) if isinstance(each, Function)
    )
    found = [each for each in nearby if _is_handler(vocabulary, each)]
    return sorted(found, key=lambda function: (not receives_request(function), function.name.startswith("_")))


def _webhook_files_beside(world: World, money_files: list[str]) -> list[str]:
    """A thin view says nothing of money itself, but lies in the folder of the code that does."""
    folders = {path.rpartition("/")[0] for path in money_files}
    beside = [path for path in world.program.sources.python_files if path.rpartition("/")[0] in folders]
    views = [path for path in beside if re.search(r"(view|route|router|controller|endpoint)s?(\.py|/)", path)]
    return world.program.files_containing(["webhook"], views)


def receives_request(function: Function) -> bool:
    return is_view(function) or function.parameters == ["event", "context"]


def is_receiver(function: Function) -> bool:
    """Subscribed to a library's signal, or to a type of event."""
    names = " ".join(function.decorator_names)
    return "receiver" in names or any(re.search(_EVENT_TYPE, ast.unparse(each)) for each in function.decorators)


def _is_webhook_file(vocabulary: Vocabulary, path: str) -> bool:
    name = path.rpartition("/")[2]
    return "hook" in name and vocabulary.has("sure_webhook_words", name)


def _is_handler(vocabulary: Vocabulary, function: Function) -> bool:
    if function.name in ("get", "put", "patch", "delete", "__init__") or function.is_stub:
        return False
    if receives_request(function):
        return _is_webhook_view(vocabulary, function)
    name = function.name
    if vocabulary.starts_with("sending_verbs", name) and "webhook" in name:
        return False
    if is_receiver(function):
        declared = " ".join(map(ast.unparse, function.decorators))
        names_source = any(fragment in declared for fragment in vocabulary.lists["receiver_fragments"])
        return "_save" not in declared and (names_source or bool(re.search(_EVENT_TYPE, declared)))
    if vocabulary.starts_with("sending_verbs", name) or _SERVES_BROWSER.search(function.source):
        return False
    is_named_to_process = vocabulary.starts_with("processing_verbs", name)
    if is_named_to_process and re.search(rf"(?:==|case| in [(\[{{]) ?{_EVENT_TYPE}", function.source):
        return True
    takes_it = is_named_to_process or name.endswith(("webhook", "_handler", "_callback"))
    return takes_it and vocabulary.has("webhook_words", name)


def _is_webhook_view(vocabulary: Vocabulary, view: Function) -> bool:
    names = " ".join([view.qualname, *map(ast.unparse, view.decorators)])
    inherited = " ".join(map(ast.unparse, view.owner.node.bases)) if view.owner else ""
    is_for_reading = not {"get", "delete", "put", "patch"}.isdisjoint(view.decorator_names)
    if is_for_reading and not vocabulary.has("sure_webhook_words", view.name.rpartition("_")[2]):
        return False
    if _NEEDS_LOGIN.search(f"{names} {inherited} {view.source}"):
        return False
    if re.search(rf"{_ONLY_IN_WEBHOOKS}|(?:==|case) ?{_EVENT_TYPE}", view.source):
        # The reply to a query for a payment's state has a result code too.
        return not vocabulary.has("lookup_words", view.qualname) or bool(
            re.search("stkCallback|[Ss]ignat", view.source)
        )
    if vocabulary.starts_with("sending_verbs", view.name):
        return False
    if vocabulary.has("sure_webhook_words", names):
        return True
    is_among_webhooks = _is_webhook_file(vocabulary, view.module.path) or _is_mounted_as_webhook(view)
    is_named = vocabulary.has("webhook_words", names) or is_among_webhooks
    return is_named and not _SERVES_BROWSER.search(view.source + names)


def _is_mounted_as_webhook(view: Function) -> bool:
    """Its router or blueprint has the word in its prefix."""
    routers = (dotted(each).partition(".")[0] for each in view.decorators)
    made = (statement for name in routers for statement in view.module.bindings.get(name, ()))
    return any(re.search(_MOUNTS_WEBHOOKS, ast.unparse(each)) for each in made if isinstance(each, ast.Assign))
