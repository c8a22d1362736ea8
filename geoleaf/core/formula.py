"""Arithmetic on band names. A user's formula is parsed and walked, and never run as code."""

import ast
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from geoleaf.core.errors import GeoleafError

_LONGEST = 300
_SHORT_NAMES = {"r": "red", "g": "green", "b": "blue", "n": "nir", "re": "rededge", "red_edge": "rededge"}
_FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {"sqrt": np.sqrt, "abs": np.abs, "log": np.log}
_OPERATORS: dict[type, Callable[..., np.ndarray]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}

Term = str | float | tuple[Callable[..., np.ndarray], tuple["Term", ...]]
"""A band's name, a number, or a function and its arguments."""


@dataclass(frozen=True)
class Formula:
    """A parsed formula, such as `(nir - red) / (nir + red)`."""

    text: str
    term: Term

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse a formula. Case is ignored, and `^` is a power, as it is in R and Excel."""
        text = " ".join(text.lower().split())
        if len(text) > _LONGEST:
            raise GeoleafError(f"A formula may have {_LONGEST} characters, and this one has {len(text):,}.")
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text.replace("^", "**"), mode="eval")
            formula = cls(text, _term(tree.body))
        except (SyntaxError, ValueError, MemoryError):
            formula = None
        if formula is None or not formula.bands:
            raise GeoleafError(
                f"The formula '{text}' is not arithmetic on band names. Use bands, numbers, brackets, "
                "+ - * / ^, sqrt, abs and log, as in (nir - red) / (nir + red)."
            )
        return formula

    @property
    def bands(self) -> set[str]:
        """The names of the bands that it needs."""
        return _bands(self.term)

    def __call__(self, bands: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return each pixel's value, which is not finite where the formula is undefined."""
        with np.errstate(all="ignore"):
            return np.asarray(_value(self.term, bands))


def _term(node: ast.expr) -> Term:
    match node:
        case ast.Name(id=name):
            return _SHORT_NAMES.get(name, name)
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)], (_term(left), _term(right))
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)], (_term(operand),)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in _FUNCTIONS:
            return _FUNCTIONS[name], (_term(argument),)
    raise ValueError("not arithmetic")


def _bands(term: Term) -> set[str]:
    if isinstance(term, tuple):
        return set().union(*map(_bands, term[1]))
    return {term} if isinstance(term, str) else set()


def _value(term: Term, bands: Mapping[str, np.ndarray]) -> np.ndarray | np.float32:
    if isinstance(term, tuple):
        function, arguments = term
        return function(*(_value(argument, bands) for argument in arguments))
    return bands[term] if isinstance(term, str) else np.float32(term)
