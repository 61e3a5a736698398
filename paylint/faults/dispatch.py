"""Which of the project's methods a call can mean when its receiver's class is not certain."""

import ast

from paylint.faults.attributes import instance_of
from paylint.faults.classes import bases
from paylint.faults.machine import Machine
from paylint.faults.values import Arguments, Callable, ClassRef, Thing
from paylint.knowledge.vocabulary import squash, words
from paylint.program.scopes import Class, Function, Located, dotted

MAX_IMPLEMENTATIONS = 24


def implementations(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> list[Callable]:
    """The methods that lead to a provider and that a call by this name, with these arguments, can reach."""
    name = callee.name
    if name not in m.world.carriers or callee.owner is None or name.startswith("__"):
        return []
    known = [function for function in m.world.carriers[name] if function.owner and fits(function, arguments)]
    if callee.owner.name == "objects":
        return _of_managers(m, callee, known)
    written = dotted(node.func) if isinstance(node, ast.Call) else ""
    receiver = f"{written.rpartition('.')[0].rpartition('.')[2]} {callee.owner.name}"
    if callee.owner.cls:
        return [_bound(each, callee.owner) for each in known if _is_related(m, each, callee.owner.cls)][
            :MAX_IMPLEMENTATIONS
        ]
    named = m.world.remembered(
        (m.frame.scope.module, "<named>", receiver, *known),
        lambda: [function for function in known if _names_class(m, receiver, function)],
    )
    is_private = name.startswith("_") and len(known) == 1
    distinctive = is_private or (not m.vocabulary.is_one("common_methods", name) and len(words(name)) > 1)
    on_provider = any(
        m.vocabulary.ends_with("plugin_objects", part) or m.vocabulary.ends_with("provider_objects", part)
        for part in receiver.split()
    )
    if callee.library and not (distinctive and (on_provider or named)):
        return []
    plugins = [
        function
        for function in known
        if distinctive or (on_provider and not m.vocabulary.is_one("common_methods", name))
    ]
    on_stack = [frame.scope for frame in m.frame.stack()]
    chosen = _meant_here(m, plugins if on_provider and plugins else named or plugins, written)
    # A facade hands over to the implementations, not to itself.
    return [_bound(each, callee.owner) for each in chosen if each not in on_stack][:MAX_IMPLEMENTATIONS]


def _of_managers(m: Machine, callee: Thing, known: list[Function]) -> list[Callable]:
    """`Charge.objects.make()` is a method of a Django manager or queryset, by choice one named after the model."""
    assert callee.owner
    managers = [each for each in known if each.owner and model_managed_by(each.owner.name) != each.owner.name]
    model = callee.owner.owner.name if callee.owner.owner else ""
    own = [each for each in managers if each.owner and model_managed_by(each.owner.name) == model]
    is_distinctive = len(words(callee.name)) > 1 and not m.vocabulary.is_one("query_calls", callee.name)
    meant = own or (managers if is_distinctive else [])
    on_stack = [frame.scope for frame in m.frame.stack()]
    return [_bound(each, callee.owner) for each in meant if each not in on_stack]


def model_managed_by(class_name: str) -> str:
    return class_name.removesuffix("Manager").removesuffix("QuerySet").removesuffix("Queryset")


def _meant_here(m: Machine, candidates: list[Function], written: str) -> list[Function]:
    """Code that belongs to one plug-in, by its folder or its name, calls that plug-in."""
    if len(candidates) < 2:
        return candidates
    scope = m.frame.scope
    folder = scope.module.path.rpartition("/")[0]
    if m.vocabulary.has("provider_names", folder.rpartition("/")[2]):
        return [each for each in candidates if each.module.path.startswith(f"{folder}/")] or candidates
    caller = squash(f"{scope.qualname} {written}")
    for each in m.world.program.functions_named(candidates[0].name):
        telling = words(each.owner.name)[:-1] if each.owner else ()
        if len(telling) > 1 and "".join(telling) in caller:
            return [each] if each in candidates else []
    return candidates


def _is_related(m: Machine, function: Function, cls: Class) -> bool:
    assert function.owner
    # A class that only inherits from a protocol is an implementation, and stands for no other.
    is_protocol = any(dotted(base).rpartition(".")[2] == "Protocol" for base in cls.node.bases)
    return is_protocol or cls in bases(m, function.owner)[0]


def _names_class(m: Machine, receiver: str, function: Function) -> bool:
    """`payment.refund()` and `Payment.refund`; `mpesa_client.send()` and `MpesaClient.send`."""
    assert function.owner
    # `customer.subscriptions.start()` goes to a `SubscriptionQuerySet`.
    is_queryset = function.owner.name.endswith(("QuerySet", "Queryset"))
    name = model_managed_by(function.owner.name) if is_queryset else function.owner.name
    own = [word.removesuffix("s") for word in words(name or function.owner.name)]
    is_common = m.vocabulary.is_one("common_methods", function.name)
    # `client.post()` in a file that knows no HTTP library, beside the project's own client.
    here = m.frame.scope.module
    is_wrapper = here.path.rpartition("/")[0] == function.module.path.rpartition("/")[0] and not any(
        profile.http and not set(profile.imports).isdisjoint(here.bindings) for profile in m.world.knowledge.profiles
    )
    for part in receiver.split():
        said = [word.removesuffix("s") for word in words(part) if word not in ("get", "self")]
        telling = [word for word in said if not m.vocabulary.is_one("http_objects", word)]
        is_its_name = said and (said[-1] == own[-1] or m.vocabulary.has("provider_names", part))
        if is_its_name and set(said) <= set(own) and (telling or not is_common or is_wrapper):
            return True
    return False


def overrides(m: Machine, callee: Callable, arguments: Arguments) -> list[Callable]:
    """The methods of subclasses that lead to a provider, where the receiver may be of one."""
    receiver, function = callee.receiver, callee.function
    if not isinstance(receiver, Thing) or receiver.exact or not receiver.cls or function.name.startswith("__"):
        return []
    known = [each for each in m.world.carriers.get(function.name, ()) if each is not function and each.owner]
    on_stack = [frame.scope for frame in m.frame.stack()]
    related = [
        each for each in known if each not in on_stack and _is_related(m, each, receiver.cls) and fits(each, arguments)
    ]
    return [_bound(each, receiver) for each in related][:MAX_IMPLEMENTATIONS]


def only_definition(m: Machine, callee: Thing, arguments: Arguments) -> Callable | None:
    """The one method of this name in the project, for a call that may record a state."""
    name, vocabulary = callee.name, m.vocabulary
    if callee.owner is None or callee.owner.cls or callee.library or vocabulary.is_one("common_methods", name):
        return None
    # Odoo reaches every model through `env`.
    is_of_model = ".env." in f".{callee.path}" and not vocabulary.is_one("query_calls", name)
    is_telling = len(words(name)) > 1 and (is_of_model or vocabulary.starts_with("setter_verbs", name))
    if not (vocabulary.outcome(name) or is_telling):
        return None
    found = [
        function for function in m.world.program.functions_named(name) if function.owner and fits(function, arguments)
    ]
    found = [function for function in found if not function.is_stub]
    if len(found) != 1 or not found[0].owner:
        return None
    return Callable(
        found[0], callee.owner.changed(cls=found[0].owner) if "staticmethod" not in found[0].decorator_names else None
    )


def _bound(function: Function, receiver: Thing) -> Callable:
    assert function.owner
    if "staticmethod" in function.decorator_names:
        return Callable(function)
    if "classmethod" in function.decorator_names:
        return Callable(function, ClassRef(function.owner))
    instance = receiver.changed(
        path=function.owner.name, cls=function.owner, exact=False, library=False, owner=None, arguments=None
    )
    return Callable(function, instance if receiver.origins else instance_of(function.owner))


def fits(function: Function, arguments: Arguments) -> bool:
    spec = function.node.args
    names = function.parameters[0 if "staticmethod" in function.decorator_names else 1 :]
    if len(arguments.positional) > len(names) and not spec.vararg:
        return False
    if not spec.kwarg and not set(arguments.keywords) <= {*names, *(each.arg for each in spec.kwonlyargs)}:
        return False
    required = names[len(arguments.positional) : len(names) - len(spec.defaults)]
    return arguments.rest is not None or set(required) <= set(arguments.keywords)
