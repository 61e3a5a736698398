"""Rewrites that keep a program's behaviour. Each edits a dict from path to syntax tree in place."""

import ast
import copy

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
IMPORTS = (ast.Import, ast.ImportFrom)
HELPER = "carry_out"
HELPER_MODULE = "steps"
# These mean something else in another function.
_TIED_TO_FUNCTION = (
    *(ast.Return, ast.Raise, ast.Break, ast.Continue, ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal),
    *(ast.AsyncWith, ast.AsyncFor, ast.ExceptHandler, ast.Lambda, ast.ClassDef, *FUNCTIONS, *IMPORTS),
)


def nodes(tree, kinds):
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def _outer_functions(tree):
    """Each function and method that is in no other function, with the module's statement that holds it."""
    for statement in tree.body:
        for node in statement.body if isinstance(statement, ast.ClassDef) else [statement]:
            if isinstance(node, FUNCTIONS):
                yield statement, node


def _assigned(tree):
    names = {node.id for node in nodes(tree, ast.Name) if not isinstance(node.ctx, ast.Load)}
    return names | {handler.name for handler in nodes(tree, ast.ExceptHandler) if handler.name}


def _parameters(tree):
    return {node.arg for node in nodes(tree, ast.arg)}


def _defined(tree):
    return {node.name for node in nodes(tree, (*FUNCTIONS, ast.ClassDef))}


def _imported(tree):
    return {alias.asname or alias.name.partition(".")[0] for alias in nodes(tree, ast.alias)}


def _rename(tree, names):
    for node in nodes(tree, ast.Name):
        node.id = names.get(node.id, node.id)
    for handler in nodes(tree, ast.ExceptHandler):
        handler.name = names.get(handler.name, handler.name)


def rename_locals(trees, rng):
    for tree in trees.values():
        for _, function in _outer_functions(tree):
            if nodes(function, (ast.Global, ast.Nonlocal, ast.ClassDef, ast.Match)):
                continue
            names = sorted(_assigned(function) - _parameters(function) - _imported(function) - _defined(function))
            numbers = rng.sample(range(100), len(names))
            for statement in function.body:
                _rename(statement, {name: f"v{number}" for name, number in zip(names, numbers, strict=True)})


def alias_imports(trees, rng):
    for path, tree in trees.items():
        if path.endswith("__init__.py"):
            continue
        rebound = _assigned(tree) | _parameters(tree) | _defined(tree)
        roots = [alias.name.partition(".")[0] for alias in nodes(tree, ast.alias)]
        for number, alias in zip(rng.sample(range(100), len(roots)), nodes(tree, ast.alias), strict=True):
            is_plain = alias.name.isidentifier() and not alias.asname and alias.name != "annotations"
            if is_plain and alias.name not in rebound and roots.count(alias.name) == 1:
                alias.asname = f"m{number}"
                _rename(tree, {alias.name: alias.asname})


def invert_ifs(trees, rng):
    for tree in trees.values():
        for _, function in _outer_functions(tree):
            for node in nodes(function, ast.If):
                if rng.random() < 0.8:
                    node.test = ast.UnaryOp(ast.Not(), node.test)
                    node.body, node.orelse = node.orelse or [ast.Pass()], node.body


def _can_move(parts):
    inside = [node for part in parts for node in ast.walk(part)]
    return not any(
        isinstance(node, _TIED_TO_FUNCTION)
        or (isinstance(node, ast.Name) and (node.id in ("super", "locals") or not isinstance(node.ctx, ast.Load)))
        for node in inside
    )


def _extractable(function):
    """The statements whose call, and the handlers and branches whose body, can become a function."""
    if len(nodes(function, (*FUNCTIONS, ast.ClassDef))) > 1 or nodes(function, (ast.Global, *IMPORTS)):
        return
    for node in ast.walk(function):
        if isinstance(node, ast.Expr | ast.Assign | ast.Return):
            if isinstance(node.value, ast.Call | ast.Await) and _can_move([node.value]):
                yield node
        elif isinstance(node, ast.ExceptHandler | ast.If) and _can_move(node.body):
            yield node


def _extract(trees, rng):
    """Replace some code with a call. Returns its file, the statement that held it, and the function to define."""
    choices = [
        (path, holder, function, node)
        for path, tree in trees.items()
        for holder, function in _outer_functions(tree)
        for node in _extractable(function)
    ]
    if not choices:
        return None
    path, holder, function, node = rng.choice(choices)
    is_block = hasattr(node, "body")
    body = ast.Module(node.body if is_block else [ast.Return(node.value)], [])
    used = {name.id for name in nodes(body, ast.Name)}
    signature = f"{HELPER}({', '.join(sorted(used & (_assigned(function) | _parameters(function))))})"
    define, wait = ("async def", "await ") if nodes(body, ast.Await) else ("def", "")
    [helper] = ast.parse(f"{define} {signature}: pass").body
    helper.body = body.body
    call = ast.parse(wait + signature).body
    if is_block:
        node.body = call
    else:
        node.value = call[0].value
    return path, holder, helper


def extract_function(trees, rng):
    if extracted := _extract(trees, rng):
        path, holder, helper = extracted
        trees[path].body.insert(trees[path].body.index(holder), helper)


def move_to_another_file(trees, rng):
    if not (extracted := _extract(trees, rng)):
        return
    path, holder, helper = extracted
    tree = trees[path]
    imports = [copy.deepcopy(node) for node in tree.body if isinstance(node, IMPORTS) and not getattr(node, "level", 0)]
    top_level = set().union(
        *({node.name} if hasattr(node, "name") else _assigned(node) | _imported(node) for node in tree.body)
    )
    used = {name.id for name in nodes(helper, ast.Name)} - _parameters(helper)
    if left_behind := sorted(used & top_level - _imported(ast.Module(imports, []))):
        # Inside the function, because the two files now import each other.
        module = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        helper.body[:0] = ast.parse(f"from {module} import {', '.join(left_behind)}").body
    imports = [node for node in imports if _imported(node) & used]
    trees[f"{HELPER_MODULE}.py"] = ast.Module([*imports, helper], [])
    tree.body.insert(tree.body.index(holder), ast.parse(f"from {HELPER_MODULE} import {HELPER}").body[0])


def sync_to_async(trees, rng):
    """Plain functions become coroutines, wherever all their uses are calls that can be awaited."""
    chosen = {
        node
        for tree in trees.values()
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and not node.decorator_list and not nodes(node, (ast.Yield, ast.YieldFrom))
    }
    everything = ast.Module([node for tree in trees.values() for node in tree.body], [])
    while True:
        awaitable = {call.func for function in chosen for call in _own_calls(function)}
        other_uses = {node.id for node in nodes(everything, ast.Name) if node not in awaitable}
        other_uses |= {node.attr for node in nodes(everything, ast.Attribute)}
        other_uses |= {alias.name for alias in nodes(everything, ast.alias) if alias.asname}
        if not (blocked := {function for function in chosen if function.name in other_uses}):
            break
        chosen -= blocked
    names = {function.name for function in chosen}
    for function in chosen:
        for call in _own_calls(function):
            if isinstance(call.func, ast.Name) and call.func.id in names:
                inner = copy.copy(call)
                call.__class__, call.value = ast.Await, inner
        function.__class__ = ast.AsyncFunctionDef


def _own_calls(function):
    scopes = nodes(function, (*FUNCTIONS, ast.Lambda, ast.GeneratorExp, ast.ClassDef))[1:]
    nested = {call for scope in scopes for call in nodes(scope, ast.Call)}
    return [call for call in nodes(function, ast.Call) if call not in nested]


REWRITES = (rename_locals, alias_imports, invert_ifs, extract_function, move_to_another_file, sync_to_async)
