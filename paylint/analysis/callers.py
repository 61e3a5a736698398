"""The functions that may call a function, found by its name. The survey of each says whether it does."""

import re
from collections.abc import Collection, Iterator

from paylint.analysis.entries import is_entry_point, is_in_view_class
from paylint.faults.dispatch import model_managed_by
from paylint.faults.machine import World
from paylint.knowledge.vocabulary import words
from paylint.program.scopes import Function, Module, Scope

# A name that is in more files than this is a convention, shared by functions that have nothing to do with each other.
WIDESPREAD = 50
# Up to this many files are all looked into, which costs less than a caller that is missed.
_FEW = 12


def possible_callers(world: World, function: Function, within: Collection[str] | None = None) -> Iterator[Function]:
    """Looks in the files `within`, or in all. Notes in `world.leads` each name by which the function is reached."""
    if isinstance(function.parent, Function):
        world.leads.add(function.name)
        yield function.parent
        return
    name = function.owner.name if function.owner and function.name in ("__init__", "__call__") else function.name
    is_common = world.knowledge.vocabulary.is_one("common_methods", name) and not name.startswith("_")
    if name.startswith(("__", "<")) or (is_common and (is_entry_point(function) or is_in_view_class(function))):
        return
    program = world.program
    world.leads.add(name)
    files = [path for path in program.files_naming(name) if within is None or path in within]
    files = _near(world, function, files) if is_common or len(files) > WIDESPREAD else files
    for module in program.modules_matching(rf"{re.escape(name)} as ", files):
        for alias in re.findall(rf"\b{re.escape(name)} as (\w+)", module.text):
            yield from _users(world, alias)
    if function.owner is None:
        yield from _through_variable(world, function.module, name)
    # One word, such as `refund`, is also the name of many a variable.
    only_calls = is_common or (len(words(name)) == 1 and "property" not in function.decorator_names)
    for scope in program.scopes_naming(name, files, called=only_calls):
        if isinstance(scope, Module):
            yield from _through_variable(world, scope, name)
        elif isinstance(scope, Function):
            yield scope


def _near(world: World, function: Function, files: list[str]) -> list[str]:
    """For a name such as `post`, only the files that can have the object: its neighbours, and those that name it."""
    hints = [function.module.name.rpartition(".")[2], *([function.owner.name] if function.owner else [])]
    if function.owner and function.owner.name.endswith(("QuerySet", "Manager")):
        hints.append(model_managed_by(function.owner.name) or function.owner.name)
    naming = {path for hint in hints for path in world.program.files_naming(hint)}
    folder = function.module.path.rpartition("/")[0]
    if function.owner is None and folder:
        naming &= set(world.program.files_naming(folder.rpartition("/")[2]))
    near = [path for path in files if path in naming or (path.startswith(f"{folder}/") if folder else "/" not in path)]
    return _able_to_mean(world, function, near) if len(near) > _FEW else near


def _able_to_mean(world: World, function: Function, files: list[str]) -> list[str]:
    """Of many files, those that import the function's module, name its class, or call it on what is named after it."""
    *packages, module = map(re.escape, function.module.name.split("."))
    patterns = [rf"import [\w.]*\b{module}\b", rf"from \.+{module} import"]
    patterns += [rf"{package}(?:\.{module}\b| import \(?[\w\s,]*\b{module}\b)" for package in packages[-1:]]
    found = {function.module.path}
    if function.owner:
        found.update(world.program.files_naming(function.owner.name))
        patterns.append(rf"{'_?'.join(_telling_words(function.owner.name))}s?(?:_\w+)?(?:\(\))?\.{function.name}\(")
    for pattern in patterns:
        found.update(_matching(world, pattern, tuple(files)))
    return [path for path in files if path in found]


def _matching(world: World, pattern: str, files: tuple[str, ...]) -> list[str]:
    return world.remembered((pattern, files), lambda: world.program.searcher.matching(pattern, (), files))


def _telling_words(class_name: str) -> list[str]:
    """`OrderService` is kept in `order_service`, `orders` or `order_api`."""
    return [
        word.removesuffix("s") for word in words(class_name.replace("QuerySet", "Queryset"))[:-1] or words(class_name)
    ][-2:]


def _through_variable(world: World, module: Scope, name: str) -> Iterator[Function]:
    """The users of a module's variable that holds the function, such as a table of handlers."""
    held = re.compile(rf"\b{re.escape(name)}\b(?!\()")
    for variable, statements in module.bindings.items():
        value = getattr(statements[-1], "value", None)
        source = "\n".join(module.module.lines[value.lineno - 1 : value.end_lineno]) if value else ""
        if name in source and held.search(source) and variable not in ("urlpatterns", "__all__"):
            yield from _users(world, variable)


def _users(world: World, name: str) -> Iterator[Function]:
    world.leads.add(name)
    scopes = world.remembered((name, "<users>"), lambda: world.program.scopes_naming(name))
    return (scope for scope in scopes if isinstance(scope, Function))
