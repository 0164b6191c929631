"""Reads the text of a formula. Python parses it, and never evaluates it."""

import ast
import keyword
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NoReturn

MAX_LENGTH = 1000
MAX_OPERATIONS = 200

VARIABLES = ("mean", "variance", "pulls", "t", "arms", "horizon")
#: For each setting that holds a formula: its variables, and an example.
_SETTINGS = {
    "formula": (VARIABLES, "mean + sqrt(2 * log(t) / pulls)"),
    "new_arm": (("average", "t", "arms", "horizon"), "0.9"),
    "recommend": (VARIABLES, "mean"),
    "decay": (("pulls", "t", "horizon"), "0.1 / t"),
}
#: With the number of arguments. min and max also take more.
FUNCTIONS = {"sqrt": 1, "log": 1, "exp": 1, "abs": 1, "min": 2, "max": 2, "kl_upper": 2}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_GRAMMAR = f"a formula has only numbers, names, + - * / **, brackets and {', '.join(FUNCTIONS)}"

Token = str | float


def parse(name: str, formula: object, parameters: Collection[str]) -> list[Token]:
    """Its numbers, names, operators and functions, in postfix order.

    ``name`` is the setting that holds it: formula, new_arm, recommend or decay.
    """
    variables, example = _SETTINGS[name]
    if not isinstance(formula, str):
        raise TypeError(f"{name} must be text such as {example!r}, not {formula!r:.60}")
    if len(formula) > MAX_LENGTH:
        raise ValueError(f"{name} has {len(formula):,} characters; the limit is {MAX_LENGTH:,}")
    for word in parameters:
        if word in variables or word in FUNCTIONS:
            raise ValueError(
                f"{word} has its own meaning in a formula, so it cannot be a parameter"
            )
        if keyword.iskeyword(word):
            raise ValueError(f"Python reserves the word {word}, so give the parameter another name")
    return _Reader(name, formula, variables, parameters).tokens()


def names_in(formula: str) -> set[str]:
    """The words of a text that need not be a valid formula."""
    return set(re.findall(r"\w+", formula))


def with_values(tokens: list[Token], values: Mapping[Any, float]) -> list[Token]:
    """The tokens, with numbers in place of these names."""
    return [float(values[token]) if token in values else token for token in tokens]


class _Reader:
    def __init__(
        self, name: str, formula: str, variables: Collection[str], parameters: Collection[str]
    ) -> None:
        self._name, self._variables = name, variables
        self._text = re.sub(r"\s", " ", formula).strip()
        # Python's parser takes letters that look alike, such as µ and μ, for one.
        self._parameters = {unicodedata.normalize("NFKC", word): word for word in parameters}

    def tokens(self) -> list[Token]:
        if not self._text:
            raise ValueError(f"{self._name} is empty")
        if stray := re.search(r"[^\w .+\-*/(),]", self._text):
            advice = "write a power as **" if stray[0] == "^" else _GRAMMAR
            self._refuse(stray.start(), f"{stray[0]!a} is not allowed: {advice}")
        too_large = ValueError(
            f"{self._name} has more than the limit of {MAX_OPERATIONS} operations"
        )
        try:
            tree = ast.parse(self._text, mode="eval").body
        except SyntaxError as error:
            place = error.offset - 1 if error.offset else len(self._text)
            self._refuse(place, error.msg.removesuffix(". Perhaps you forgot a comma?"))
        except (RecursionError, MemoryError):
            raise too_large from None
        if sum(map(_operations, ast.walk(tree))) > MAX_OPERATIONS:
            raise too_large
        return list(self._read(tree))

    def _read(self, node: ast.expr) -> Iterator[Token]:
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                yield float(str(value))  # a vast integer becomes infinite, as 1e999 does
            case ast.Name(id=name):
                yield self._known_name(node, name)
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                yield from self._read(operand)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                yield from (-1.0, *self._read(operand), "*")
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
                yield from (*self._read(left), *self._read(right), _OPERATORS[type(operator)])
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                self._check_call(node, name, len(arguments))
                for number, argument in enumerate(arguments, 1):
                    yield from self._read(argument)
                    if number >= FUNCTIONS[name]:
                        yield name
            case _:
                part = ast.get_source_segment(self._text, node)
                self._refuse(node, f"{part!r:.60} is not allowed: {_GRAMMAR}")

    def _known_name(self, node: ast.expr, name: str) -> str:
        if name in FUNCTIONS:
            self._refuse(node, f"{name} is a function, so write {name}(...)")
        if name not in self._variables and name not in self._parameters:
            self._refuse(
                node,
                f"{name} is neither a variable ({', '.join(self._variables)}) nor a parameter: "
                f"to make it one, give {name}=...",
            )
        return self._parameters.get(name, name)

    def _check_call(self, node: ast.expr, name: str, arguments: int) -> None:
        if name not in FUNCTIONS:
            self._refuse(node, f"{name} is not a function: use one of {', '.join(FUNCTIONS)}")
        wanted, or_more = FUNCTIONS[name], name in ("min", "max")
        if arguments < wanted or (arguments > wanted and not or_more):
            needs = f"{wanted}{' or more' * or_more} argument{'s' * (wanted > 1)}"
            self._refuse(node, f"{name} takes {needs}, not {arguments}")

    def _refuse(self, place: int | ast.expr, problem: str) -> NoReturn:
        if isinstance(place, ast.expr):  # which counts bytes
            place = len(self._text.encode()[: place.col_offset].decode())
        rest = f"at {self._text[place : place + 20]!r}" if place < len(self._text) else "its end"
        raise ValueError(f"{self._name}, character {place + 1} ({rest}): {problem}") from None


def _operations(node: ast.AST) -> int:
    if isinstance(node, ast.Call):
        return max(len(node.args) - 1, 1)
    return isinstance(node, ast.BinOp | ast.UnaryOp)
