"""A KernelBench file as a syntax tree whose sizes can be rewritten."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType

_INPUT_FUNCTIONS = ("get_inputs", "get_init_inputs")


def _sets_sizes(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef):
        return statement.name in _INPUT_FUNCTIONS
    return isinstance(statement, (ast.Assign, ast.AnnAssign))


def _names_bound(statement: ast.stmt) -> list[str]:
    if not isinstance(statement, (ast.Assign, ast.AnnAssign)):
        return []
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return [node.id for node in names if isinstance(node.ctx, ast.Store)]


def _integers(statement: ast.stmt) -> Iterator[ast.Constant]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Constant) and type(node.value) is int:
            yield node


def _pinned(body: list[ast.stmt], named: Mapping[str, int]) -> list[ast.stmt]:
    """Sets a name again after each assignment, whatever form that has."""
    statements = []
    for statement in body:
        if isinstance(statement, ast.FunctionDef):
            statement.body = _pinned(statement.body, named)
        statements.append(statement)
        for name in named.keys() & set(_names_bound(statement)):
            again = ast.Assign([ast.Name(name, ast.Store())], ast.Constant(named[name]))
            statements.append(ast.fix_missing_locations(ast.copy_location(again, statement)))
    return statements


class Source:
    def __init__(self, file: Path) -> None:
        self.file = file.absolute()
        self._body = ast.parse(file.read_bytes(), str(self.file)).body
        self._sizing = [statement for statement in self._body if _sets_sizes(statement)]

    def names(self) -> list[str]:
        parts = (node for statement in self._sizing for node in ast.walk(statement))
        bound = (
            name for part in parts if isinstance(part, ast.stmt) for name in _names_bound(part)
        )
        return list(dict.fromkeys(bound))

    def integers(self, within: type[ast.stmt] = ast.stmt) -> set[int]:
        statements = (one for one in self._sizing if isinstance(one, within))
        return {int(str(node.value)) for one in statements for node in _integers(one)}

    def compiled(
        self, problem: Source, values: Mapping[int, int], named: Mapping[str, int]
    ) -> CodeType:
        """With other integers and `named` sizes, in the statements that `problem` has too.

        A solution often repeats its problem's sizes, but its own constants must stay.
        """
        shared = {ast.dump(statement) for statement in problem._sizing}
        body = []
        for statement in self._body:
            if not _sets_sizes(statement) or ast.dump(statement) not in shared:
                body.append(statement)
                continue
            changed = copy.deepcopy(statement)
            for node in _integers(changed):
                node.value = values.get(int(str(node.value)), node.value)
            body += _pinned([changed], named)
        return compile(ast.Module(body, []), str(self.file), "exec", dont_inherit=True)
