"""Checks Ascend C vector functions on the syntax tree: rules that bisheng has and no host compiler.

    vector_rules.py ROOT FILE...

The rules are those of simd_vf_constraints in the vendor's cann-samples. Templates are checked as
written, so a branch that no instantiation takes is checked too.
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path
from typing import Any, Iterator, NamedTuple

from clang.cindex import CursorKind, Diagnostic, Index, TypeKind

MAX_WORDS = 16
MAX_LOOP_DEPTH = 4
ENTRY, CALLEE = "__simd_vf__", "__simd_callee__"

_FUNCTIONS = (CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE, CursorKind.CXX_METHOD)
_OTHER_LOOPS = (CursorKind.WHILE_STMT, CursorKind.DO_STMT, CursorKind.CXX_FOR_RANGE_STMT)
_JUMPS = (CursorKind.BREAK_STMT, CursorKind.CONTINUE_STMT, CursorKind.GOTO_STMT)
_BRANCHES = (CursorKind.IF_STMT, CursorKind.SWITCH_STMT, CursorKind.CONDITIONAL_OPERATOR)
_OPERATORS = (CursorKind.BINARY_OPERATOR, CursorKind.COMPOUND_ASSIGNMENT_OPERATOR)
_SCALARS = re.compile(
    r"bool|float|half|bfloat16_t|(un)?signed.*|char|short|int|long.*|type-parameter-\d+-\d+"
)
_LOOP_HEAD = re.compile(r"for \( uint16_t (\w+) = 0 ; \1 < (\w+) ; (\+\+ \1|\1 \+\+) \)")

Cursor = Any


class Violation(NamedTuple):
    rule: str
    place: str
    detail: str


def _at(rule: str, node: Cursor, detail: str) -> Violation:
    return Violation(rule, f"{node.location.file}:{node.location.line}", detail)


def _tokens(node: Cursor) -> list[str]:
    return [token.spelling for token in node.get_tokens()]


def _marks(node: Cursor) -> set[str]:
    return {
        child.spelling for child in node.get_children() if child.kind == CursorKind.ANNOTATE_ATTR
    }


def _body(function: Cursor) -> Cursor | None:
    return next((c for c in function.get_children() if c.kind == CursorKind.COMPOUND_STMT), None)


def _run_time_nodes(node: Cursor) -> Iterator[Cursor]:
    """Leaves out what the compiler evaluates."""
    children = list(node.get_children())
    if node.kind == CursorKind.STATIC_ASSERT or (
        node.kind == CursorKind.VAR_DECL and "constexpr" in _tokens(node)
    ):
        return
    if node.kind == CursorKind.IF_STMT and _tokens(node)[1] == "constexpr":
        children = children[1:]
    else:
        yield node
    for child in children:
        yield from _run_time_nodes(child)


def _called_name(call: Cursor) -> str | None:
    """None for the construction or conversion of a value."""
    target = call.referenced
    first = next(call.get_children(), call)
    if first.kind == CursorKind.TYPE_REF or (target and target.kind == CursorKind.CONSTRUCTOR):
        return None
    if call.spelling:
        return None if call.spelling == "operator=" else str(call.spelling)
    # In a template the call is not resolved yet, and has only the name as written.
    written = re.match(r"(\w+(<.*?>)?::)*(\w+)", "".join(_tokens(first)))
    return written[3] if written else None


def _operator(node: Cursor) -> str:
    left_end = next(node.get_children()).extent.end.offset
    return next((t.spelling for t in node.get_tokens() if t.extent.start.offset >= left_end), "")


class Checker:
    def __init__(self, unit: Any, root: Path) -> None:
        self._register_api: set[str] = set()
        self._functions: dict[str, list[Cursor]] = {}
        self._collect(unit.cursor, str(root / "kernels/sim"), False)

    def _collect(self, scope: Cursor, simulator: str, in_register_api: bool) -> None:
        for node in scope.get_children():
            if node.location.is_in_system_header:
                continue
            if node.kind not in _FUNCTIONS:
                self._collect(node, simulator, in_register_api or node.spelling == "Reg")
            elif not str(node.location.file).startswith(simulator):
                self._functions.setdefault(node.spelling, []).append(node)
            elif in_register_api:
                self._register_api.add(node.spelling)

    def marked(self, mark: str) -> list[Cursor]:
        return [f for named in self._functions.values() for f in named if mark in _marks(f)]

    def violations(self) -> Iterator[Violation]:
        for function in self.marked(ENTRY):
            yield from self._signature(function)
            if self._depth(function, ()) > MAX_LOOP_DEPTH:
                yield _at("loop-depth", function, f"loops nest more than {MAX_LOOP_DEPTH} deep")
        for function in (*self.marked(ENTRY), *self.marked(CALLEE)):
            body = _body(function)
            for node in _run_time_nodes(body) if body else ():
                yield from self._statement(node, function)
        entries = {function.spelling for function in self.marked(ENTRY)}
        for function in (f for named in self._functions.values() for f in named):
            for name in re.findall(
                r"asc_vf_call < (?:\w+ :: )*(\w+)", " ".join(_tokens(_body(function) or function))
            ):
                if name not in entries:
                    yield _at("entry", function, f"asc_vf_call starts {name}, which is not {ENTRY}")

    def _signature(self, function: Cursor) -> Iterator[Violation]:
        if function.result_type.kind != TypeKind.VOID:
            yield _at("entry", function, "a vector function returns void")
        in_class = function.semantic_parent.kind not in (
            CursorKind.NAMESPACE,
            CursorKind.TRANSLATION_UNIT,
        )
        if in_class and not function.is_static_method():
            yield _at("entry", function, "a vector function cannot be a member function")
        words = 0
        for parameter in (c for c in function.get_children() if c.kind == CursorKind.PARM_DECL):
            kind = parameter.type.get_canonical()
            is_pointer = kind.kind == TypeKind.POINTER and "[" not in _tokens(parameter)
            element = kind.get_pointee() if is_pointer else kind
            if not _SCALARS.fullmatch(element.spelling.replace("const ", "")):
                yield _at(
                    "argument-kind",
                    parameter,
                    f"{parameter.spelling} is no scalar or pointer to one",
                )
            elif is_pointer and "__ubuf__" not in _marks(parameter):
                yield _at("argument-kind", parameter, f"{parameter.spelling} lacks __ubuf__")
            words += 2 if "long" in kind.spelling and not is_pointer else 1
        if words > MAX_WORDS:
            yield _at("argument-count", function, f"{words} words of arguments, above {MAX_WORDS}")

    def _statement(self, node: Cursor, function: Cursor) -> Iterator[Violation]:
        if node.kind == CursorKind.FOR_STMT:
            yield from self._loop(node)
        elif node.kind in _OTHER_LOOPS:
            yield _at("loop-form", node, "only a counted for loop becomes a hardware loop")
        elif node.kind in _JUMPS + _BRANCHES or (
            node.kind in _OPERATORS and _operator(node) in ("&&", "||")
        ):
            yield _at(
                "branch", node, "no branch at run time: use if constexpr, or Compare and Select"
            )
        elif node.kind in _OPERATORS and _operator(node)[:1] in ("/", "%"):
            yield _at("scalar-arithmetic", node, "scalar division is emulated: do it outside")
        elif node.kind in _OPERATORS and node.type.kind in (TypeKind.FLOAT, TypeKind.DOUBLE):
            yield _at("scalar-arithmetic", node, "there is no scalar floating point")
        elif node.kind == CursorKind.CALL_EXPR:
            name = _called_name(node)
            targets = self._functions.get(name or "", [])
            if name and not (
                all(CALLEE in _marks(f) for f in targets) if targets else name in self._register_api
            ):
                yield _at("call", node, f"{name} is neither {CALLEE} nor a register instruction")
            elif any(self._reaches(target, function, ()) for target in targets):
                yield _at("call", node, f"{name} leads back here, and callees are inlined")

    def _loop(self, loop: Cursor) -> Iterator[Violation]:
        head = _LOOP_HEAD.match(" ".join(_tokens(loop)))
        if head is None:
            yield _at("loop-form", loop, "write for (uint16_t i = 0; i < count; ++i)")
            return
        body = " ".join(_tokens(list(loop.get_children())[-1]))
        names = f"({head[1]}|{head[2]})"
        if re.search(rf"(\+\+|--) {names}\b|\b{names} (\+\+|--|(<<|>>|[-+*/%&|^])?= )", body):
            yield _at("loop-form", loop, "the body changes the counter or its bound")

    def _callees(self, node: Cursor) -> list[Cursor]:
        is_call = node.kind == CursorKind.CALL_EXPR
        return self._functions.get(_called_name(node) or "", []) if is_call else []

    def _reaches(self, start: Cursor, goal: Cursor, seen: tuple[Cursor, ...]) -> bool:
        """Only by a name that means one function: Prepare may well call another class's Prepare."""
        if start in seen or len(self._functions[start.spelling]) > 1:
            return False
        further = (callee for node in start.walk_preorder() for callee in self._callees(node))
        return start == goal or any(
            self._reaches(callee, goal, (*seen, start)) for callee in further
        )

    def _depth(self, node: Cursor, stack: tuple[Cursor, ...]) -> int:
        inner = [self._depth(child, stack) for child in node.get_children()]
        inner += [self._depth(f, (*stack, f)) for f in self._callees(node) if f not in stack]
        return max(inner, default=0) + int(node.kind == CursorKind.FOR_STMT)


def parse(root: Path, path: Path) -> Checker:
    marks = [
        f'-D{mark}=__attribute__((annotate("{mark}")))' for mark in (ENTRY, CALLEE, "__ubuf__")
    ]
    # The libclang wheel has no headers of its own.
    builtin = subprocess.check_output(["gcc", "-print-file-name=include"], text=True).strip()
    flags = [
        "-xc++",
        "-std=c++17",
        f"-I{root}",
        f"-I{root}/kernels/sim/include",
        "-isystem",
        builtin,
    ]
    unit = Index.create().parse(str(path), [*flags, *marks, "-ferror-limit=0"])
    for problem in unit.diagnostics:
        # The mark on __ubuf__ is out of place in a cast, where nothing reads it.
        if problem.severity >= Diagnostic.Error and "annotate" not in problem.spelling:
            raise ValueError(f"{problem.location.file}:{problem.location.line}: {problem.spelling}")
    return Checker(unit, root)


if __name__ == "__main__":
    found = [v for name in sys.argv[2:] for v in parse(Path(sys.argv[1]), Path(name)).violations()]
    for violation in found:
        print(f"{violation.place}: {violation.rule}: {violation.detail}")
    sys.exit(bool(found))
