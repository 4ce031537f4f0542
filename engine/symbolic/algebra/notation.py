"""Expressions as LaTeX, in the user's names, in ASCII that both ziamath and pdflatex accept."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count, pairwise
from typing import Any
from unicodedata import normalize

import sympy as sp
from sympy.printing.latex import LatexPrinter

from engine.numerals import latex
from engine.symbolic.algebra.indices import LEAST_GATHERED, gathered
from engine.symbolic.algebra.text import in_order, rank
from engine.symbolic.greek import GREEK_LETTERS, GREEK_NAMES

Pieces = tuple[str, ...]
WIDEST_PIECE = 40
WIDEST_FRACTION = 64
WIDEST_POWER = 8
SPELLINGS = {"lam": r"\lambda", "lamda": r"\lambda", "sig": r"\sigma", "eps": r"\epsilon"}
HEADS = GREEK_NAMES | GREEK_LETTERS | SPELLINGS
LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9+/,.-]{0,23}")
# With # for the first argument and @ for the last.
FUNCTIONS = {
    "softplus": r"\log\left(1 + \exp\left(#\right)\right)",
    # The typesetter misreads \binom if an argument has braces, unless a space follows it.
    "binomial": r"\binom {#}{@}",
    "cos": r"\cos\left(#\right)",
    "sin": r"\sin\left(#\right)",
    "loggamma": r"\log \Gamma\left(#\right)",
    "log_bessel": r"\log I_{0}\left(#\right)",
    "bessel_ratio": r"\frac{I_{1}\left(#\right)}{I_{0}\left(#\right)}",
    "indicator": r"\left[# = @\right]",
    "within": r"\log \left[# \ge 0\right]",
    "Digamma": r"\psi\left(#\right)",
    "normal_density": r"\varphi\left(#\right)",
    "normal_below": r"\Phi\left(#\right)",
    "normal_hazard": r"\frac{\varphi\left(#\right)}{1 - \Phi\left(#\right)}",
}


def subscripted(head: str, label: str) -> str | None:
    """None if the label needs more than plain letters, digits and signs."""
    label = re.sub("[_ ]", ".", label)
    if not LABEL.fullmatch(label):
        return None
    body = re.sub("[A-Za-z]+", lambda word: rf"\mathrm{{{word[0]}}}", label)
    return f"{head}_{{{re.sub('[+-]', lambda sign: f'{{{sign[0]}}}', body)}}}"


def name_latex(name: str) -> str | None:
    """p1, lambda_2 and pC as a mathematician would set them."""
    parts = re.fullmatch(r"([^\W\d_]+?)(?:_(\w+)|([0-9]\w*)|(?<=[a-zα-ω])([A-Z]\w*))?", name)
    if not parts:
        return None
    word, *tails = parts.groups()
    head = HEADS.get(word) or (
        word.isascii() and (word if len(word) == 1 else rf"\mathit{{{word}}}")
    )
    tail = "".join(filter(None, tails))
    return (subscripted(head, tail) if tail else head) if head else None


def indexed(name: str, indices: Sequence[object]) -> str:
    """A name, with these added to any subscript that it has."""
    bare = re.sub("[^A-Za-z0-9]+", ".", re.sub(r"[\u0300-\u036f]", "", normalize("NFKD", name)))
    written = name_latex(name) or name_latex(bare) or rf"\mathit{{{bare}}}"
    head, _, own = written.partition("_")
    parts = [*([own[1:-1]] if own else []), *map(str, indices)]
    return f"{head}_{{{','.join(parts)}}}" if parts else head


def stand_ins(names: Iterable[str]) -> dict[str, str]:
    """For each name that LaTeX cannot set, or cannot tell from another, one that it can."""
    written = {name: indexed(name, []) for name in names}
    times = Counter(written.values())
    free = (f"v{number}" for number in count(1) if indexed(f"v{number}", []) not in times)
    return {n: next(free) for n, own in written.items() if times[own] > 1 or own == r"\mathit{.}"}


def matrix(rows: Iterable[Iterable[str]]) -> str:
    body = r" \\ ".join(r" \;\; & ".join(row) for row in rows)
    return rf"\begin{{pmatrix}} {body} \end{{pmatrix}}"


def about(value: float | sp.Expr, digits: int = 7) -> str:
    """The value as a decimal, after = if that is exact and else after ≈."""
    exact = isinstance(value, sp.Rational) and sp.Rational(f"{float(value):.{digits}g}") == value
    sign = "=" if exact else r"\approx"
    return f"{sign} {latex(float(value), digits)}"


def joined(groups: Iterable[Pieces], sign: str) -> Pieces:
    """The groups in a row, with `sign` opening each but the first."""
    pieces: list[str] = []
    for first, *rest in groups:
        pieces += [f"{sign} {first}" if pieces else first, *rest]
    return tuple(pieces)


def beside(factors: Sequence[str]) -> str:
    """A product, with a dot where digits would run together and a space beside a word."""
    text = factors[0].removeprefix(r"\cdot ")
    for before, factor in pairwise(factors):
        is_number = re.match(r"[\d.]|\\frac\{\d", factor) or (
            before[-1].isdigit() and factor.startswith(r"\frac")
        )
        is_word = r"\mathit" in before + factor[:8] or factor.startswith(r"\mathrm")
        text += (r" \cdot " if is_number else r" \, " if is_word else " ") + factor
    return text


class Named(sp.Dummy):
    """Stands in a formula for its name, which is LaTeX. In a sum, the older comes first."""

    __slots__ = ()


class NamedProduct(Named):
    """One that needs brackets under a power."""

    __slots__ = ()


class NamedSum(NamedProduct):
    """One that needs brackets beside anything."""

    __slots__ = ()


class Over(sp.Function):
    """Over(sign, body): a linear operator, such as Σᵢ rᵢ E, and what it acts on."""


class Factor(sp.Function):
    """A product that is set as one factor, apart from those beside it."""


# These stand beside a fraction, and not on it. So does a long exponential.
APART = sp.log, Over, Factor


class Notation(LatexPrinter):
    """Call it for one string of LaTeX; `pieces` gives the same where a line may break.

    `names` may also name a sum, as w₂ does 1 - w₁. `decimals` are those that the user typed.
    """

    def __init__(
        self, names: Mapping[sp.Expr, str], decimals: Collection[sp.Rational] = ()
    ) -> None:
        super().__init__({"ln_notation": False})
        self.names, self.decimals = names, decimals
        self._written: dict[sp.Expr, str] = {}

    def __call__(self, value: sp.Expr) -> str:
        if value not in self._written:
            self._written[value] = self.names.get(value) or self._print(value)
        return self._written[value]

    def renamed(self, names: Mapping[sp.Expr, str]) -> "Notation":
        return Notation({**self.names, **names}, self.decimals)

    def bracketed(self, value: sp.Expr) -> str:
        written = self(value)
        is_name = (value.is_Symbol or value in self.names) and not isinstance(value, NamedProduct)
        plain = (is_name and "^" not in written) or re.fullmatch(r"[\d.]+", written)
        return written if plain else rf"\left({written}\right)"

    def pieces(self, value: sp.Expr) -> Pieces:
        whole = self(value)
        if _width(whole) <= WIDEST_PIECE:
            return (whole,)
        if value.is_Add:
            pieces: list[str] = []
            for minus, term in self._terms(value):
                first, *rest = self._factor(term)
                pieces += [f"- {first}" if minus else f"+ {first}" if pieces else first, *rest]
            return tuple(pieces)
        if isinstance(value, Over) and len(inner := self.pieces(value.args[1])) > 1:
            return (self(value.args[0]), rf"[\, {inner[0]}", *inner[1:-1], rf"{inner[-1]} \,]")
        top, bottom = _fraction(value)
        if max(_width(self(top)), _width(self(bottom))) <= WIDEST_FRACTION:
            return (whole,)
        if bottom != 1:
            return joined([self._factor(top), self._enclosed(bottom)], "/")
        if value.is_Mul:
            return joined(map(self._factor, self._factors(value)), r"\,")
        if value.is_Pow:
            *rest, last = self._enclosed(value.base)
            return (*rest, f"{last}^{{{value.exp}}}") if value.exp.is_Rational else (whole,)
        return (whole,)

    def _is_sum(self, value: sp.Expr) -> bool:
        return isinstance(value, NamedSum) or (value.is_Add and value not in self.names)

    def _factor(self, value: sp.Expr) -> Pieces:
        return self._enclosed(value) if self._is_sum(value) else self.pieces(value)

    def _enclosed(self, value: sp.Expr) -> Pieces:
        pieces = list(self.pieces(value))
        if len(pieces) == 1:
            return (self.bracketed(value),)
        return (f"[ {pieces[0]}", *pieces[1:-1], f"{pieces[-1]} ]")

    def _terms(self, value: sp.Expr) -> list[tuple[bool, sp.Expr]]:
        """Each term without its sign, after whether that is a minus."""
        terms = [_signed(term) for term in in_order(list(map(_sign_outside, value.args)))]
        if len(terms) < LEAST_GATHERED:
            return terms
        # The mark keeps added terms apart from subtracted ones.
        found = gathered([self._in_product(term) + "\0" * minus for minus, term in terms], r"\sum")
        return [
            (terms[at][0], NamedProduct(text.rstrip("\0")) if text else terms[at][1])
            for at, text in found
        ]

    def _factors(self, value: sp.Expr) -> list[sp.Expr]:
        factors = sorted(sp.Mul.make_args(value), key=_factor_order)
        if len(factors) < LEAST_GATHERED or any(_fraction(f)[1] != 1 for f in factors):
            return factors
        texts = [self._in_product(factor).removeprefix(r"\cdot ") for factor in factors]
        found = gathered(texts, r"\prod")
        return [Named(text) if text else factors[place] for place, text in found]

    def _in_product(self, value: sp.Expr) -> str:
        is_loose = self._is_sum(value) or (value.is_Number and value < 0)
        return rf"\left({self(value)}\right)" if is_loose else self(value)

    def _is_decimal(self, value: sp.Rational) -> bool:
        is_short = 10**6 % value.q == 0 and abs(value) < 10**6 and abs(value) != sp.S.Half
        return abs(value) in self.decimals or (bool(self.decimals) and is_short)

    def _print_Add(self, value: sp.Expr, order: str | None = None) -> str:
        signed = (f"{'+-'[minus]} {self._in_product(term)}" for minus, term in self._terms(value))
        return " ".join(signed).removeprefix("+ ")

    def _print_Mul(self, value: sp.Expr) -> str:
        minus, value = _signed(value)
        sides: tuple[list[sp.Expr], list[sp.Expr]] = [], []
        for factor in self._factors(value):
            whole = factor.is_Rational and self._is_decimal(factor)
            for side, part in zip(sides, (factor, 1) if whole else _fraction(factor), strict=True):
                side += [part] * (part != 1)
        after = (
            [f for f in sides[0] if isinstance(f, APART) or self(f).startswith(r"\exp")]
            if sides[1]
            else []
        )
        top = [factor for factor in sides[0] if factor not in after] or [sp.S.One]
        if not sides[1]:
            return "- " * minus + beside(list(map(self._in_product, top)))
        above, below = (
            beside(list(map(self._in_product, side))) if side[1:] else self(side[0])
            for side in (top, sides[1])
        )
        return "- " * minus + beside([rf"\frac{{{above}}}{{{below}}}", *map(self, after)])

    def _print_Pow(self, value: sp.Expr) -> str:
        base, power = value.args
        if power.is_Rational and power < 0:
            return rf"\frac{{1}}{{{self(_fraction(value)[1])}}}"
        if power == sp.S.Half:
            return rf"\sqrt{{{self(base)}}}"
        return f"{self.bracketed(base)}^{{{self._exponent(power)}}}"

    def _exponent(self, power: sp.Expr) -> str:
        return f"{power.p}/{power.q}" if power.is_Rational and power.q > 1 else self(power)

    def _print_Rational(self, value: sp.Rational) -> str:
        if value.q > 1 and self._is_decimal(value):
            return latex(float(value), 15)
        return str(super()._print_Rational(value))

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        return self.names.get(symbol, symbol.name)

    _print_Dummy = _print_Symbol

    def _print_Float(self, value: sp.Float) -> str:
        return latex(float(value))

    def _print_Over(self, value: sp.Expr) -> str:
        sign, body = map(self, value.args)
        if sign.endswith(r"\mathrm{E}"):
            return rf"{sign} \left[{body}\right]"
        if self._is_sum(value.args[1]) or body[0] == "-":
            return rf"{sign} \left({body}\right)"
        is_bare = re.fullmatch(r"\\sum_\{(?:[^{}]|\{[^{}]*\})*\}", sign)
        return sign if body == "1" and not is_bare else rf"{sign} \, {body}"

    def _print_Factor(self, value: sp.Expr) -> str:
        return rf"\cdot {self(value.args[0])}"

    def _print_Integral(self, value: sp.Integral) -> str:
        variable, low, high = map(self, value.limits[0])
        return rf"\int_{{{low}}}^{{{high}}} {self(value.function)} \, d{variable}"

    def _print_log(self, value: sp.Expr, exp: str | None = None) -> str:
        (inner,) = value.args
        is_call = inner.is_Function and not isinstance(inner, sp.exp)
        return rf"\log {self(inner) if is_call else self.bracketed(inner)}"

    def _print_xlogy(self, value: sp.Expr) -> str:
        weight, base = value.args
        return self(weight * sp.log(base))

    def _print_factorial(self, value: sp.Expr, exp: str | None = None) -> str:
        return f"{self.bracketed(value.args[0])}!"

    def _print_binomial(self, value: sp.Expr, exp: str | None = None) -> str:
        return self._print_Function(value)

    def _print_gamma(self, value: sp.Expr, exp: str | None = None) -> str:
        return rf"\Gamma\left({self(value.args[0])}\right)"

    def _print_ExpBase(self, value: sp.Expr, exp: str | None = None) -> str:
        power = self(value.args[0])
        if "^" in power or r"\frac" in power or _width(power) > WIDEST_POWER:
            return rf"\exp\left({power}\right)"
        return rf"\mathrm{{e}}^{{{power}}}"

    def _print_Function(self, value: sp.Expr, exp: str | None = None) -> str:
        name, inner = value.func.__name__, list(map(self, value.args))
        if name == "polygamma":
            return r"\psi" + "'" * int(value.args[0]) + rf"\left({inner[1]}\right)"
        if name in FUNCTIONS:
            return FUNCTIONS[name].replace("#", inner[0]).replace("@", inner[-1])
        return rf"\mathrm{{{name.split('_')[-1]}}}\left({', '.join(inner)}\right)"


def _sign_outside(term: sp.Expr) -> sp.Expr:
    """-(a + b) x in place of (-a - b) x."""
    for factor in term.args if term.is_Mul else ():
        if factor.is_Add and all(_signed(part)[0] for part in factor.args):
            return -sp.Mul(*(-part if part is factor else part for part in term.args))
    return term


def _signed(value: sp.Expr) -> tuple[bool, sp.Expr]:
    """Whether it has a minus, and the rest, with nothing multiplied out."""
    number, *rest = sp.Mul.make_args(value)
    if not (number.is_Number and number < 0):
        return False, value
    return True, sp.Mul(*[-number] * (number != -1), *rest, evaluate=False)


def _fraction(value: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """What stands above and below the line, with nothing multiplied out."""
    if value.is_Rational:
        return sp.Integer(value.p), sp.Integer(value.q)
    if value.is_Pow and value.exp.is_Rational and value.exp < 0:
        return sp.S.One, value.base if value.exp == -1 else value.base**-value.exp
    if not value.is_Mul:
        return value, sp.S.One
    top, bottom = (
        sp.Mul(*(part for part in side if part != 1), evaluate=False)
        for side in zip(*map(_fraction, value.args), strict=True)
    )
    return top, bottom


def _factor_order(factor: sp.Expr) -> tuple[Any, ...]:
    """Numbers; then weights, parameters and data; then their varying powers; functions last."""
    base = factor.base if factor.is_Pow else factor
    ranks = sorted(map(rank, base.free_symbols), reverse=True)
    if factor.is_number and not isinstance(base, sp.log):
        return 0, not factor.is_Number
    if isinstance(factor, sp.binomial):
        return 1, [(1, "z", -1)]
    if factor.is_Pow and not factor.exp.is_Number:
        return 2, ranks, base.is_Add
    if base.is_Symbol or base.is_Add:
        return 1, ranks[:1], base.is_Add, ranks
    return 3 + isinstance(base, APART), ranks[::-1]


def _width(latex: str) -> int:
    """Roughly, in characters as set."""
    bare = re.sub(r"\\(left|right|frac|mathrm|mathit|hat)|[{}_^ ]", "", latex)
    return len(re.sub(r"\\[A-Za-z]+", "x", bare))
