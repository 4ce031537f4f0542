"""Why EM works, for any model with hidden data."""

from collections import defaultdict
from importlib import import_module

import sympy as sp

from engine.families.theory import Theory
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.results import Claim, Derivation, Formula, Step
from engine.symbolic.steps.style import claim

HIDDEN_VALUES = 3
NOW, NEXT = r"\theta^{[k]}", r"\theta^{[k+1]}"
POSTERIOR = rf"p(z \mid x, {NOW})"
JOINT = r"p(x, z \mid \theta)"


def derivation(theory: Theory, variant: str) -> Derivation:
    """The general theory, then a family's own steps with what can be proved of them."""
    claims = defaultdict(list)
    if theory.identities:
        module, _, name = theory.identities.partition(":")
        for key, statement, evidence, zeros in getattr(import_module(module), name)(variant):
            claims[key].append(claim(statement, all(map(vanishes, zeros)), evidence))
    own = [
        Step(
            stage.key,
            stage.title,
            stage.sentence,
            tuple(
                Formula(tuple(text.split("\n")), (), caption) for caption, text in stage.formulas
            ),
            remarks=stage.remarks,
            claims=tuple(claims[stage.key]),
        )
        for stage in theory.stages
    ]
    return Derivation(
        theory.title,
        steps=(_likelihood(), _bound(), _monotone(), *own),
        background="Why EM climbs the likelihood of any model, and its steps for this mixture.",
        citation=theory.citation,
    )


def _likelihood() -> Step:
    return Step(
        "likelihood",
        "The likelihood",
        "The data x were seen, and the labels z were not. The log-likelihood is then the logarithm "
        "of a sum, which is hard to maximise directly.",
        (Formula((r"\ell(\theta)", rf"= \log \sum_{{z}} {JOINT}")),),
    )


def _bound() -> Step:
    u = sp.Symbol("u", positive=True)
    gap = u - 1 - sp.log(u)
    tangent = gap.subs(u, 1) == 0 and gap.diff(u).subs(u, 1) == 0 and gap.diff(u, 2).is_positive
    joints, earlier = (sp.symbols(f"{name}:{HIDDEN_VALUES}", positive=True) for name in "pq")
    whole, before = sp.Add(*joints), sp.Add(*earlier)
    posterior = [joint / before for joint in earlier]
    pairs = list(zip(posterior, joints, strict=True))
    bound = sp.Add(*(q * sp.log(p / q) for q, p in pairs))
    gaps = sp.Add(*(q * gap.xreplace({u: p / (q * whole)}) for q, p in pairs))
    touch = (bound - sp.log(whole)).xreplace(dict(zip(joints, earlier, strict=True)))
    return Step(
        "bound",
        "Jensen's lower bound",
        "Weight each z by its chance under the current parameters. The logarithm of an average is "
        "at least the average of the logarithms, which gives a bound that is easy to maximise.",
        (
            Formula(
                (
                    r"\ell(\theta)",
                    rf"\ge \sum_{{z}} {POSTERIOR} \log \frac{{{JOINT}}}{{{POSTERIOR}}}",
                    rf"= B(\theta \mid {NOW})",
                )
            ),
            Formula(
                (rf"Q(\theta \mid {NOW})", rf"= \sum_{{z}} {POSTERIOR} \log {JOINT}"),
                caption="The E-step finds the part of the bound that can change:",
            ),
            Formula(
                (NEXT, rf"= \arg\max_{{\theta}} Q(\theta \mid {NOW})"),
                caption="The M-step maximises it:",
            ),
        ),
        claims=(
            claim(
                "The logarithm lies below its tangent at 1.",
                bool(tangent),
                "This gap and its slope are 0 at u = 1, and its second derivative is positive.",
                Formula(("u - 1 - \\log u", r"\ge 0")),
            ),
            claim(
                "The bound never exceeds the log-likelihood, and meets it at the current point.",
                all(vanishes(sp.expand_log(v)) for v in (sp.log(whole) - bound - gaps, touch)),
                f"With symbols for the probabilities of {HIDDEN_VALUES} hidden values, the "
                "difference is identically this weighted sum of gaps, and 0 at the current "
                "parameters. More values only add terms of the same kind.",
                Formula(
                    (
                        rf"\ell(\theta) - B(\theta \mid {NOW})",
                        rf"= \sum_{{z}} {POSTERIOR} \left(u_{{z}} - 1 - \log u_{{z}}\right),",
                        rf"\quad u_{{z}} = \frac{{p(z \mid x, \theta)}}{{{POSTERIOR}}}",
                    )
                ),
            ),
        ),
    )


def _monotone() -> Step:
    return Step(
        "monotone",
        "The likelihood never falls",
        "The bound lies below the log-likelihood, the M-step does not lower the bound, and the "
        "bound starts level with the log-likelihood.",
        (
            Formula(
                (
                    rf"\ell({NEXT})",
                    rf"\ge B({NEXT} \mid {NOW})",
                    rf"\ge B({NOW} \mid {NOW})",
                    rf"= \ell({NOW})",
                )
            ),
        ),
        remarks=(
            "So the log-likelihood converges wherever it is bounded. A mixture of densities need "
            "not be: a component with a spread of its own can shrink onto one point. The fit "
            "therefore keeps such spreads from vanishing.",
        ),
        claims=(
            Claim(
                "EM reaches the global maximum.",
                "not established",
                "It is false in general: the limit can be a local maximum or a saddle, depending "
                "on the start. That is why the fit tries many starts.",
            ),
        ),
    )
