"""Formula text to expressions, with R's tokens and precedences, and advice on other libraries' spellings."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache, reduce

from ..errors import InputError
from . import limits
from .syntax import NAME, SUBTRACT, WORDS, Call, Expr, Literal, is_call, spell

_QUOTED = r"`(?:[^`]++|``)*+`"  # as in a string, the closing mark stands for itself if it is doubled
_SUM_OF_NAMES = re.compile(rf"\s*+(?:({NAME})\s*+)?~((?:\s*+{NAME}\s*+\+)*+\s*+{NAME})\s*")
_TOKEN = re.compile(
    rf"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?)
    | (?P<name>{NAME}|{_QUOTED}) | (?P<string>"(?:[^"]++|"")*+"|'(?:[^']++|'')*+')
    | (?P<symbol>%in%|%/%|%%|\*\*|//|::|&&|\|\||[<>=!]=|\S)""",
    re.VERBOSE,
)
_ANY_NAME = rf"\s*+((?>{NAME}|{_QUOTED}))\s*+"
_PLAIN_TERM = re.compile(rf"\+{_ANY_NAME}(?::{_ANY_NAME})*+(?=[-+]|\Z)")  # + a:b, with no tighter sign next
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
# Loosest first. A prefix operator is written with its operand as "x".
_LEVELS = (
    ",", "=", "~ ~x", "|", "&", "!x", " ".join(_COMPARISONS), "+ -", "* /", "%in% %% %/%", ":", "-x +x", "^",
)  # fmt: skip
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}

# What to write in place of the spellings of patsy, NumPy and Python.
_INSTEAD = {
    "Q": "backticks, as in `a name`",
    "Treatment": 'relevel(g, ref="b")',
    "Poly": "ordered(g)",
    "Sum": "C(g, contr.sum)",
    "Helmert": "C(g, contr.helmert)",
    "Diff SAS": "factor(g) or C(g, contr.sum), which give the same fit with other contrasts",
    "center": "scale(x, scale=FALSE)",
    "standardize": "scale(x)",
    "cr cc te s rcs": "ns(x, 3) or bs(x, 5), or add the spline's columns to the data",
    "::": "the function's name alone, as in ns(x, 3)",
    ":": "seq(from, to, by) for a range of numbers",
    "cbind": "the proportion I(s / (s + f)), with the trials as weights",
    "power pow square": "I(x^2)",
    "reciprocal": "I(1/x)",
    "where": "ifelse(test, yes, no)",
    "maximum": "pmax(a, b)",
    "minimum": "pmin(a, b)",
    "clip": "pmin(pmax(x, low), high)",
    "ceil": "ceiling(x)",
    "absolute fabs": "abs(x)",
    "std": "sd(x), which divides by n - 1",
    "int float astype": "as.numeric(x) or factor(x)",
    "isin in [": "c(...) for a list, as in I(x %in% c(1, 2))",
    "and && logical_and": "&",
    "or || logical_or": "|",
    "not logical_not": "!",
    "% mod": "%%",
    "//": "%/%",
    "{": "I() round arithmetic",
    **{f"arc{name}": f"a{name}(x)" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}
_OURS = {theirs: ours for spellings, ours in _INSTEAD.items() for theirs in spellings.split()}
_THEIR_OPERATORS = ("in", "and", "or", "not", "&&", "||", "%", "//", "[", "{", "::")
OTHER_CONTRASTS = ("Treatment", "Poly", "Sum", "Helmert", "Diff", "contr.SAS")  # taken without brackets


def advice(*words: str) -> str:
    """A sentence, after a space, on the first of the words that we spell otherwise. Empty if none is."""
    for word in words:
        if (name := re.sub(r".*\.", "", word)) in _OURS:
            return f" In place of {word}, use {_OURS[name]}."
    return ""


@lru_cache(maxsize=256)
def parse(text: str) -> tuple[Expr | None, Expr]:
    """The response, if there is one, and the right-hand side."""
    limits.check(len(text), limits.FORMULA_LENGTH, "characters in the formula")
    if match := _SUM_OF_NAMES.fullmatch(text):  # the usual formula, which may be very long
        names = (name.strip() for name in match[2].split("+"))
        return WORDS.get(match[1], match[1]), Call("+", tuple(WORDS.get(name, name) for name in names))
    tree = _Parser(text).formula()
    while isinstance(tree, Call) and tree.function == "(" and len(tree.args) == 1:
        tree = tree.args[0]
    if not isinstance(tree, Call) or tree.function != "~" or is_call(tree.args[0], "~"):
        raise InputError(f"The formula {text[:200]!r} needs one ~, as in 'y ~ a + b'.")
    return (tree.args[0] if len(tree.args) == 2 else None), tree.args[-1]


class _Parser:
    """Precedence climbing. Sums and argument lists are flat, so that their length is no depth."""

    def __init__(self, text: str) -> None:
        self.text, self.tokens, self.open_brackets = text, 0, 0
        self.heights: dict[int, tuple[int, Call]] = {}  # by id; holding the call keeps its id from reuse
        self.move_to(0)

    def move_to(self, position: int) -> None:
        """Look at the next token from here. At the end its `kind` and `word` are empty."""
        match = _TOKEN.search(self.text, position)
        self.kind, self.word = (str(match.lastgroup), match[0]) if match else ("", "")
        self.start, self.end = match.span() if match else (len(self.text), len(self.text))
        self.symbol = self.word.replace("**", "^") if self.kind == "symbol" else ""

    def advance(self) -> None:
        self.tokens += 1
        limits.check(self.tokens, limits.PARSED_TOKENS, "names and operators in the formula")
        self.move_to(self.end)

    def formula(self) -> Expr:
        tree = self.expression(0, 0)
        if self.kind:
            raise self.unexpected()
        return tree

    def expression(self, loosest: int, depth: int) -> Expr:
        """As much text as is joined by operators of this precedence or tighter."""
        limits.check(depth - 1, limits.OPERATOR_DEPTH, "operators nested in the formula")
        left = self.operand(loosest, depth)
        while (level := _PRECEDENCE.get(symbol := self.symbol, -1)) >= loosest:
            if symbol in ("+", "-", ","):
                left = self.call("," if symbol == "," else "+", [left, *self.rest_of_list(level, depth)])
                continue
            self.advance()
            right = self.expression(level if symbol == "^" else level + 1, depth + 1)
            if symbol in _COMPARISONS and is_call(left, *_COMPARISONS):
                chain = spell(Call(symbol, (left, right)))
                raise InputError(f"Comparisons do not chain, as in {chain}. Join them by &.")
            left = self.call(symbol, [left, right])
        return left

    def rest_of_list(self, level: int, depth: int) -> list[Expr]:
        """A sum's operands, or a function's arguments, after the first. Plain terms cost no tokens."""
        operands: list[Expr] = []
        while _PRECEDENCE.get(symbol := self.symbol) == level:
            if term := _PLAIN_TERM.match(self.text, self.start):
                variables = [_leaf("name", name) for name in re.findall(_ANY_NAME, term[0])]
                operands.append(reduce(lambda left, right: self.call(":", [left, right]), variables))
                self.move_to(term.end())
            else:
                self.advance()
                operand = self.expression(level + 1, depth + 1)
                operands.append(self.call(SUBTRACT, [operand]) if symbol == "-" else operand)
        return operands

    def operand(self, loosest: int, depth: int) -> Expr:
        kind, word, symbol = self.kind, self.word, self.symbol
        if symbol == "(":
            return self.brackets("(", depth)
        if (level := _PRECEDENCE.get(f"{symbol}x")) is not None:
            if symbol == "!" and loosest > level + 1:
                raise InputError("In a formula, ! after an operator needs brackets, as in I(a * (!b)).")
            self.advance()
            return self.call(symbol, [self.expression(level + 1, depth + 1)])
        if symbol or not kind:
            raise self.unexpected()
        self.advance()
        is_function = kind == "name" and word[0] != "`" and self.symbol == "("
        return self.brackets(word, depth) if is_function else _leaf(kind, word)

    def brackets(self, function: str, depth: int) -> Expr:
        """A call. A bare bracket is a call of "("."""
        self.open_brackets += 1
        limits.check(self.open_brackets, limits.NESTING, "levels of nesting in the formula")
        self.advance()
        inner = self.expression(0, depth + 1)
        if self.symbol != ")":
            raise self.unexpected()
        self.open_brackets -= 1
        self.advance()
        return self.call(function, inner.args if isinstance(inner, Call) and is_call(inner, ",") else [inner])

    def call(self, function: str, args: Sequence[Expr]) -> Expr:
        """Refuse a tree too deep for the functions that walk it."""
        height = max(self.heights.get(id(arg), (0,))[0] for arg in args)
        height += function not in (SUBTRACT, ",")
        limits.check(height - 1, limits.OPERATOR_DEPTH, "operators nested in the formula")
        call = Call(function, tuple(args))
        self.heights[id(call)] = height, call
        return call

    def unexpected(self) -> InputError:
        if not self.kind:
            cause = "a bracket is not closed" if self.open_brackets else "it ends too soon"
        elif self.symbol not in ("", "("):
            cause = f"{self.word!r} at character {self.start + 1} is out of place"
        else:
            cause = f"an operator is missing before {self.word!r}"
        words = (match[0] for match in _TOKEN.finditer(self.text[:10_000]))
        hint = advice(*(word for word in words if word in _THEIR_OPERATORS))
        return InputError(
            f"Cannot read the formula {self.text[:200]!r}: {cause}."
            + (hint or " Put backticks round a name with spaces or signs.")
        )


def _leaf(kind: str, word: str) -> Expr:
    if kind == "number":
        return Literal(float(word.removesuffix("L")))
    if kind == "name" and word[0] != "`":
        return WORDS.get(word, word)
    text = word[1:-1].replace(2 * word[0], word[0])
    return Literal(text) if kind == "string" else text
