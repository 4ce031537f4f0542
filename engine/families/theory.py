"""A family's EM algorithm as plain data, which the Derivation tab checks and typesets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    """The model, the E-step or one M-step. Each formula is a caption and its LaTeX."""

    key: str
    title: str
    sentence: str
    formulas: tuple[tuple[str, str], ...] = ()
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Theory:
    """`identities` names, as "module:function", what the SymPy process calls with the variant. It
    gives (stage key, statement, evidence, expressions), and a statement counts as proved only if
    all its expressions vanish."""

    title: str
    stages: tuple[Stage, ...]
    citation: str = ""
    identities: str = ""
