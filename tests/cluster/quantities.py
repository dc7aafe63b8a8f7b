"""Kubernetes' quantities, as exact numbers."""

import re
from fractions import Fraction

from .api import Object


def amount(quantity: object) -> Fraction:
    """The value of a Kubernetes quantity, whichever way it is spelt."""
    match = re.fullmatch(r"([\d.]+)([mkKMGTPE]?)(i?)", str(quantity))
    assert match, f"{quantity!r} is not a quantity"
    number, prefix, binary = match.groups()
    power = -1 if prefix == "m" else ["", *"KMGTPE"].index(prefix.upper())
    return Fraction(number) * Fraction(1024 if binary else 1000) ** power


def amounts(resources: Object) -> dict[str, Fraction]:
    return {name: amount(quantity) for name, quantity in resources.items()}
