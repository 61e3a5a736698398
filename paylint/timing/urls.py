"""The URLs of a view. From each place that names it, this climbs through routers and includes to an application."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from paylint.faults.classes import evaluate_in
from paylint.faults.machine import Machine
from paylint.faults.values import constant
from paylint.program.scopes import Class, Function, Module, Scope, Site, dotted
from paylint.timing.references import Name, References, argument, called_name, location_of
from paylint.timing.settings import settings_named
from paylint.timing.url_patterns import from_regex, from_template, joined

MAX_STEPS = 2000
_VERBS = ("route", "api_route", "get", "post", "put", "patch", "delete")
_APPLICATIONS = ("Flask", "Quart", "APIFlask", "FastAPI", "Starlette")
_PATH_KEYWORDS = ("path", "rule", "route", "prefix", "url_prefix")
# Methods that put something under a router or an application, and the position of the path among their arguments.
_ATTACHERS = {
    "include_router": -1,
    "register_blueprint": -1,
    "add_namespace": 1,
    "add_resource": 1,
    "mount": 0,
    "add_router": 0,
    "add_url_rule": 0,
    "add_api_route": 0,
    "add_route": 0,
}
_PATTERNS = ("path", "re_path", "url", "Route", "Mount")
_ROUTING = (
    "urlpatterns",
    " path(",
    "re_path(",
    "Route(",
    "Mount(",
    "outer.register(",
    "Api(",
    *(f".{name}(" for name in _ATTACHERS),
)
_INCLUDING = ("include(",)
# What a routed object is reached through: `View.as_view()`, `router.urls`.
_PARTS = ("as_view", "urls", "urlpatterns", "routes")
_DETAIL_ACTIONS = ("retrieve", "update", "partial_update", "destroy")


class _Tail(NamedTuple):
    """The end of a URL, as far as it has been put together. None is a part that is not known."""

    path: str | None
    # A blueprint's prefix, which its registration may replace.
    default_prefix: str | None = ""

    def under(self, prefix: str | None) -> "_Tail":
        return _Tail(joined(prefix, self.whole))

    @property
    def whole(self) -> str | None:
        return joined(self.default_prefix, self.path)


class Urls:
    def __init__(self, m: Machine) -> None:
        self._m = m
        self._references = References(m.world.program)
        self._climbing: set[object] = set()
        self._steps = 0

    def of(self, view: Function) -> list[str]:
        self._view, self._steps = view, 0
        found = list(self._by_decorators(view))
        if view.owner is None:
            found += self._of_name(Name.of(view), _Tail(""))
        for cls in self._inheriting(view.owner) if view.owner else ():
            found += [*self._by_decorators(cls), *self._of_name(Name.of(cls), _Tail(""))]
        return sorted({"/" + path.lstrip("/") for path in found if path is not None})

    def _inheriting(self, owner: Class) -> list[Class]:
        found = [owner]
        for cls in found:
            found += [
                each
                for each in self._references.subclasses(cls)
                if each not in found and self._view.name not in each.bindings
            ]
        return found

    def _by_decorators(self, view: Function | Class) -> Iterator[str | None]:
        scope = view.parent or view
        for call in getattr(view.node, "decorator_list", ()):
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.func.attr in _VERBS:
                written = argument(call, 0, *_PATH_KEYWORDS)
                for each in written.elts if isinstance(written, ast.List) else [written] if written else []:
                    yield from self._of_router(Site(scope, call.func.value), _Tail(self._template(scope, each)))

    def _of_router(self, site: Site, tail: _Tail) -> list[str | None]:
        name = self._references.meaning(site)
        scope = self._references.scope_of(name) if name else None
        if name and scope and name.name in scope.bindings:
            return self._of_name(name, tail)
        # A parameter or an import from outside is taken for the application only if it is called one.
        return [tail.whole] if dotted(site.node).rpartition(".")[2] in ("app", "application", "http") else []

    def _of_name(self, name: Name, tail: _Tail, after: ast.stmt | None = None) -> list[str | None]:
        """Where a view, a router or a list of patterns is served. `after` is the statement that filled the list."""
        scope = self._references.scope_of(name)
        self._steps += 1
        if scope is None or (name, after) in self._climbing or self._steps > MAX_STEPS:
            return []
        self._climbing.add((name, after))
        made = [
            value
            for each in scope.bindings.get(name.name, ())
            if isinstance(value := getattr(each, "value", None), ast.Call)
        ]
        maker = next((call for call in made if called_name(call)[:1].isupper()), made[0] if made else None)
        tail = self._with_own_prefix(scope, maker, tail) if maker else tail
        uses = self._references.uses(name, _ROUTING if name.inner is None else (name.name,))
        later = [
            use for use in uses if not (after and use.scope is scope and use.node.lineno <= (after.end_lineno or 0))
        ]
        found = [path for use in later for path in self._above(use, tail)]
        if name.name == "urlpatterns" and isinstance(scope, Module) and not self._is_rebound(name, after, later):
            found += self._of_urlconf(scope, tail, is_included=bool(found))
        elif not found and maker:
            found = self._of_unattached(scope, maker, tail)
        self._climbing.discard((name, after))
        return found

    def _is_rebound(self, name: Name, after: ast.stmt | None, uses: list[Site]) -> bool:
        """As in `urlpatterns = [path("shop/", include(urlpatterns))]`, after which the bare list is not served."""
        scope = self._references.scope_of(name)
        return any(
            statement in scope.body
            and statement is not after
            and statement.lineno <= use.node.lineno <= (statement.end_lineno or 0)
            for use in uses
            if scope and use.scope is scope
            for statement in scope.bindings.get(name.name, ())
        )

    def _with_own_prefix(self, scope: Scope, maker: ast.Call, tail: _Tail) -> _Tail:
        kind = called_name(maker)
        if kind.endswith(("Blueprint", "Namespace")):
            written = argument(maker, -1, "url_prefix", "path")
            unwritten = self._template(scope, argument(maker, 0, "name")) if kind.endswith("Namespace") else ""
            return _Tail(tail.whole, self._template(scope, written) if written else unwritten)
        if getattr(argument(maker, -1, "trailing_slash"), "value", None) is False and tail.path:
            return _Tail(tail.path.rstrip("/"))
        return (
            tail.under(self._template(scope, argument(maker, -1, "prefix")))
            if kind.endswith(("Router", "Api"))
            else tail
        )

    def _of_unattached(self, scope: Scope, maker: ast.Call, tail: _Tail) -> list[str | None]:
        kind = called_name(maker)
        if kind == "Api" and maker.args:
            return self._of_router(Site(scope, maker.args[0]), tail)
        if kind in (*_APPLICATIONS, "Api") or kind.endswith("_app"):
            return [tail.whole]
        # With no application in sight, a router's own prefix is all that there is.
        attacher = {"APIRouter": "include_router", "Blueprint": "register_blueprint"}.get(kind)
        return [tail.whole] if attacher and not self._m.world.program.files_naming(attacher) else []

    def _of_urlconf(self, module: Module, tail: _Tail, is_included: bool) -> list[str | None]:
        location = location_of(module.path)
        sites = [
            *self._references.mentions(location, _INCLUDING),
            *self._references.uses(Name(location), _INCLUDING),
        ]
        includes = [site for site in sites if not isinstance(self._references.parent(site.node), ast.Attribute)]
        found = [path for site in includes for path in self._above(site, tail)]
        if found or is_included:
            return found
        locate = self._m.world.program.imports.locate
        roots = [
            locate(name, site.scope.module.path)
            for site, value in settings_named(self._m, "ROOT_URLCONF")
            if isinstance(name := constant(value), str)
        ]
        return [tail.whole] if location in roots or not (roots or includes) else []

    def _above(self, site: Site, tail: _Tail) -> list[str | None]:
        """The URLs that follow from what is done with this expression."""
        scope, node = site
        parent = self._references.parent(node)
        if isinstance(parent, ast.Call):
            return self._in_call(site, parent, tail)
        if isinstance(parent, ast.List | ast.Tuple | ast.BinOp | ast.Starred | ast.IfExp) or (
            isinstance(parent, ast.Attribute) and parent.attr in _PARTS
        ):
            return self._above(Site(scope, parent), tail)
        if isinstance(parent, ast.Return) and isinstance(scope, Function):
            calls = (
                use._replace(node=call)
                for use in self._references.uses(Name.of(scope), _ROUTING)
                if isinstance(call := self._references.parent(use.node), ast.Call)
            )
            return [path for call in calls for path in self._above(call, tail)]
        if isinstance(parent, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.For):
            target = parent.targets[0] if isinstance(parent, ast.Assign) else parent.target
            if isinstance(target, ast.Name):
                return self._of_name(
                    Name.in_scope(scope, target.id), tail, None if isinstance(parent, ast.For) else parent
                )
        return []

    def _in_call(self, site: Site, call: ast.Call, tail: _Tail) -> list[str | None]:
        scope, name, whole = site.scope, called_name(call), Site(site.scope, call)
        if call.func is site.node:
            return self._above(whole, tail) if name == "as_view" and self._is_served_by(call) else []
        if name in _PATTERNS:
            written = argument(call, 0, *_PATH_KEYWORDS)
            prefix = self._regex(scope, written) if name in ("re_path", "url") else self._template(scope, written)
            return self._above(whole, _Tail(None if prefix is None or tail.whole is None else prefix + tail.whole))
        if name == "i18n_patterns":
            is_optional = getattr(argument(call, -1, "prefix_default_language"), "value", True) is False
            return self._above(whole, tail if is_optional else tail.under("{language}/"))
        receiver = Site(scope, call.func.value) if isinstance(call.func, ast.Attribute) else None
        if receiver and name in _ATTACHERS:
            written = argument(call, _ATTACHERS[name], *_PATH_KEYWORDS)
            if written and name in ("register_blueprint", "add_namespace"):
                tail = _Tail(tail.path)
            return self._of_router(receiver, tail.under(self._template(scope, written)))
        if receiver and name == "register":
            prefix = self._regex(scope, argument(call, 0, "prefix"))
            return self._of_router(receiver, _Tail(joined(prefix and f"{prefix}/", self._viewset_action())))
        if receiver and name in ("append", "extend", "insert"):
            return self._of_router(receiver, tail)
        # `include()`, a decorator applied by hand, or an application given its routes.
        return [] if name == "Api" else self._above(whole, tail)

    def _is_served_by(self, as_view: ast.Call) -> bool:
        """A viewset's `as_view({"post": "refund"})` serves only the actions that it names."""
        actions = as_view.args[0] if as_view.args else None
        named = [getattr(each, "value", "") for each in actions.values] if isinstance(actions, ast.Dict) else None
        return named is None or self._view.name.removeprefix("perform_") in named

    def _viewset_action(self) -> str | None:
        view, scope = self._view, self._view.parent or self._view
        action = next((each for each in view.decorators if called_name(each) == "action"), None)
        if not isinstance(action, ast.Call):
            name = view.name.removeprefix("perform_")
            return "{pk}/" if name in _DETAIL_ACTIONS else "" if name in ("create", "list") else None
        written = argument(action, 2, "url_path")
        ending = self._regex(scope, written) if written else view.name
        return joined("{pk}" if getattr(argument(action, 1, "detail"), "value", False) else "", ending and f"{ending}/")

    def _text(self, scope: Scope, node: ast.expr | None) -> str | None:
        if isinstance(node, ast.Constant) or node is None:
            return str(getattr(node, "value", None) or "")
        found = constant(evaluate_in(self._m, scope, node))
        return found if isinstance(found, str) else None

    def _template(self, scope: Scope, node: ast.expr | None) -> str | None:
        return (text := self._text(scope, node)) and from_template(text)

    def _regex(self, scope: Scope, node: ast.expr | None) -> str | None:
        return (text := self._text(scope, node)) and from_regex(text)
