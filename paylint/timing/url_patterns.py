"""One spelling for the URL patterns of every framework: `{name}` for a parameter."""

import re

_PARAMETER = re.compile(r"<(?:[^<>]*:)?(\w+)>|\{(\w+)(?::[^{}]*)?\}")
_CHARACTER_CLASS = re.compile(r"(?:\[(?:\\.|[^\]\\])*\]|\\[dwS]|\.(?=[+*]))(?:[+*]\??|\{[\d,]+\})?")
_INNERMOST_GROUP = re.compile(r"\((\?P<(\w+)>|\?:)?((?:\\.|[^()\\])*)\)([?*]?)")


def from_template(pattern: str) -> str:
    """Django's and Flask's `<int:pk>`, and FastAPI's `{name:path}`."""
    return _PARAMETER.sub(lambda match: f"{{{match[1] or match[2]}}}", pattern)


def from_regex(pattern: str) -> str:
    """The plainest path that a regular expression matches."""
    text = _CHARACTER_CLASS.sub("{part}", pattern.removeprefix("^").removesuffix("$").removesuffix(r"\Z"))
    replaced = 1
    while replaced:
        text, replaced = _INNERMOST_GROUP.subn(_group, text)
    return re.sub(r"\\(.)|[?$^]", lambda match: match[1] or "", text)


def _group(match: re.Match[str]) -> str:
    _, name, inside, optional = match.groups()
    return "" if optional else f"{{{name}}}" if name else inside.partition("|")[0]


def joined(prefix: str | None, rest: str | None) -> str | None:
    """None where either part is not known."""
    if prefix is None or rest is None:
        return None
    return f"{prefix.rstrip('/')}/{rest.lstrip('/')}" if prefix and rest else prefix or rest
