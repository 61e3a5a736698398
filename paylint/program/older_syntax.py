"""A filter that rewrites Python 3.11 to 3.14 syntax as 3.10, keeping every statement on its line.

Run as a script by `parsing`, with further folders that libcst may be installed in as its arguments.
"""

import ast
import sys

if __name__ == "__main__":
    sys.path += sys.argv[1:]

import libcst as cst


class OlderSyntax(cst.CSTTransformer):
    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
        return _rewrite(updated_node)  # type: ignore[return-value]


def _rewrite(node: cst.CSTNode) -> cst.CSTNode:
    match node:
        case cst.FunctionDef(type_parameters=cst.TypeParameters() as dropped):
            first = cst.ParenthesizedWhitespace(empty_lines=[cst.EmptyLine()] * (_breaks(dropped) - 1))
            kept = {"whitespace_before_params": first} if _breaks(dropped) else {}
            return node.with_changes(type_parameters=None, **kept)
        case cst.ClassDef(type_parameters=cst.TypeParameters() as dropped):
            continued = cst.SimpleWhitespace("\\\n" * _breaks(dropped))
            return node.with_changes(type_parameters=None, whitespace_after_name=continued)
        case cst.TypeAlias():
            continued = cst.SimpleWhitespace("\\\n" * (_breaks(node) - _breaks(node.value)))
            return cst.Assign([cst.AssignTarget(node.name, continued)], node.value, node.semicolon)
        case cst.ExceptHandler(type=cst.Tuple(lpar=()) as classes):
            return node.with_changes(type=classes.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()]))
        case cst.TryStar():
            handlers = [
                _rewrite(cst.ExceptHandler(old.body, old.type, old.name, old.leading_lines)) for old in node.handlers
            ]
            return cst.Try(node.body, handlers, node.orelse, node.finalbody, node.leading_lines)  # type: ignore[arg-type]
        case cst.Index(star="*"):
            return node.with_changes(star=None, whitespace_after_star=None)
        case cst.Param(annotation=cst.Annotation(annotation=cst.StarredElement())):
            return node.with_changes(annotation=None)
        case cst.FormattedString() | cst.TemplatedString():
            return _plain_string(node)
    return node


def _plain_string(node: cst.FormattedString | cst.TemplatedString) -> cst.CSTNode:
    """The same string if this interpreter reads it; else one whose holes keep only their names."""
    try:
        ast.parse(f"({_code(node)})")
    except SyntaxError:
        pieces = "".join(_piece(part) for part in node.parts)
        padding = "\\\n" * (_breaks(node) - pieces.count("\n"))
        text = cst.FormattedStringText(pieces + padding)
        return cst.FormattedString([text], start=f"f{node.end}", end=node.end, lpar=node.lpar, rpar=node.rpar)
    return node


def _piece(part: cst.CSTNode) -> str:
    if not isinstance(part, (cst.FormattedStringExpression, cst.TemplatedStringExpression)):
        return _code(part)
    code = _code(part.expression)
    return "{_}" if set(code) & set("'\"\\\n#{") else "{" + code + "}"


def _code(node: cst.CSTNode) -> str:
    return cst.Module([]).code_for_node(node)


def _breaks(node: cst.CSTNode) -> int:
    return _code(node).count("\n")


if __name__ == "__main__":
    # libcst's own check of adjacent strings fails on template strings.
    cst.ConcatenatedString._validate = lambda self: None  # type: ignore[method-assign]
    sys.stdout.buffer.write(cst.parse_module(sys.stdin.buffer.read().decode()).visit(OlderSyntax()).code.encode())
