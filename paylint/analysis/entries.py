"""Where a run of the program starts: views, tasks and commands."""

from paylint.program.scopes import Function, dotted

_ROUTE_DECORATORS = {
    "route",
    "get",
    "post",
    "put",
    "patch",
    "delete",
    "api_view",
    "action",
    "api_route",
    "whitelist",
    "csrf_exempt",
    "require_POST",
}
_TASK_DECORATORS = {
    "task",
    "shared_task",
    "actor",
    "periodic_task",
    "job",
    "db_task",
    "db_periodic_task",
    "scheduled_job",
    "cron",
}
_VIEW_METHODS = {"get", "post", "put", "patch", "delete", "dispatch", "create", "form_valid", "perform_create"}
_VIEW_CLASSES = ("View", "ViewSet", "Resource", "Controller", "Webhook")


def is_view(function: Function) -> bool:
    """Answers an HTTP request."""
    if not _ROUTE_DECORATORS.isdisjoint(function.decorator_names):
        return True
    if function.owner is None:
        return function.parameters[:1] == ["request"] and not function.name.startswith("_")
    takes_request = function.parameters[1:2] == ["request"]
    inherits_view = any(dotted(base).endswith((*_VIEW_CLASSES, "RequestHandler")) for base in function.owner.node.bases)
    is_view_class = function.owner.name.endswith(_VIEW_CLASSES) or (function.name == "post" and inherits_view)
    return function.name in _VIEW_METHODS and (takes_request or is_view_class)


def is_in_view_class(function: Function) -> bool:
    """The framework calls such methods as `get_context_data` and `form_valid`; the project does not."""
    names = [function.owner.name, *map(dotted, function.owner.node.bases)] if function.owner else []
    return any(name.endswith((*_VIEW_CLASSES, "Mixin", "Form", "Serializer", "Step", "Admin")) for name in names)


def is_task(function: Function) -> bool:
    """Is run by a queue, a scheduler or a management command."""
    is_command = function.name == "handle" and function.owner is not None and function.owner.name == "Command"
    return is_command or not _TASK_DECORATORS.isdisjoint(function.decorator_names)


def is_entry_point(function: Function) -> bool:
    return is_view(function) or is_task(function)
