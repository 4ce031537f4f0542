"""A study in words and tables, for the terminal, the window and the report."""

from dataclasses import dataclass

from engine.data.table import listed
from engine.families.registry import family_of
from engine.mixture.records import MAX_ITERATIONS
from engine.numerals import counted, fixed, p_value, percent, significant
from engine.studies.starts import paper
from engine.studies.starts.records import (
    LIKELIHOOD_MARGIN,
    METHODS,
    STARTS,
    Cause,
    Design,
    Study,
    Sweep,
)
from engine.studies.starts.statistics import pairing, start_pairings, tally

LEVEL = 0.05
START_NAMES = {start: METHODS[start].removeprefix("EM from ") for start in STARTS}
CAUSES = {
    "clusters": "Number of clusters",
    "separation": "Separation of the means",
    "spread": "Spread",
}
DEFINITION = (
    "A method performs well if it finds every cluster: each reference cluster and one of the "
    "method's clusters share at least two thirds of the rows that are in either."
)


@dataclass(frozen=True)
class TextTable:
    """`columns` maps each heading to what it means."""

    title: str
    columns: dict[str, str]
    rows: list[list[str]]
    footnote: str = ""


def description(design: Design, varied: Cause | None = None) -> str:
    scene, trials = design.scene, counted(design.trials, "trial")
    if case := design.table:
        rows, columns = case.table.values.shape
        return (
            f"{trials} on {case.title} ({rows:,} rows by {columns}), with K = {case.reference.k}, "
            f"the {family_of(case.reference).title} family, form {case.variant} and seed "
            f"{scene.seed}. The reference clusters are those of the best fit found."
        )
    sweep = f" The sweep then varies the {CAUSES[varied].lower()}." if varied else ""
    return (
        f"{trials}, each on a new scene of {scene.clusters} clusters in {scene.dimensions}-D "
        f"({scene.size:,} points, separation {scene.separation:g}, spread {scene.spread:g}), "
        f"with seed {scene.seed}. The reference clusters are those of the true mixture.{sweep}"
    )


def successes(study: Study) -> TextTable:
    columns = {
        "Method": "",
        "Well": f"The trials in which it performed well. {DEFINITION}",
        "95% interval": "Wilson's interval for the rate at which it performs well.",
        "Likelihood": f"The trials in which EM's log-likelihood ended within "
        f"{LIKELIHOOD_MARGIN:g} of that reached from the reference, or above it.",
        "Steps": "The median number of plain EM steps. Auto races many runs, and has no one count.",
        "Time": "The mean time of a trial on one processor, the start included.",
    }
    rows = []
    for method, name in METHODS.items() if study.trials else ():
        found = tally(study.trials, method)
        rows.append(
            [
                name,
                f"{found.successes} of {found.trials}",
                " to ".join(percent(end, 0) for end in found.interval),
                fixed(found.reached_likelihood),
                fixed(found.median_iterations),
                f"{fixed(1000 * found.mean_seconds, 1)} ms",
            ]
        )
    return TextTable("Successes", columns, rows)


def against_kmeans(study: Study) -> TextTable:
    """In the form of the paper's tables, with its numbers in brackets where it has any."""
    columns = {
        "EM from": "",
        "Neither": "The trials in which neither k-means alone nor EM performed well.",
        "Both": "The trials in which both performed well.",
        "k-means": "The trials in which k-means alone performed well: the paper's N_K.",
        "EM": "The trials in which EM performed well: the paper's N_E.",
        "Ratio": "k-means's successes over EM's: the paper's N_K / N_E.",
        "p": "McNemar's exact test of whether the two succeed equally often.",
    }
    reported, rows = paper.reported(study.design), []
    for start in STARTS if study.trials else ():
        pair = pairing(study.trials, "kmeans_alone", start)
        kmeans, em = pair.both + pair.only_first, pair.both + pair.only_second
        cells = [*map(str, (pair.neither, pair.both, kmeans, em)), fixed(pair.ratio, 2)]
        if theirs := reported.get(start):
            both = theirs.kmeans + theirs.em + theirs.neither - paper.TRIALS
            ratio = fixed(theirs.kmeans / theirs.em, 2)
            printed = (theirs.neither, both, theirs.kmeans, theirs.em, ratio)
            cells = [f"{ours} ({its})" for ours, its in zip(cells, printed, strict=True)]
        rows.append([START_NAMES[start], *cells, p_value(pair.p_value)])
    brackets = f"In brackets: the paper's numbers, of {paper.TRIALS} trials on its own data."
    return TextTable("EM against k-means alone", columns, rows, brackets if reported else "")


def between_starts(study: Study) -> TextTable:
    columns = {
        "Starts": "",
        "First only": "The trials in which EM performed well from the first start only.",
        "Second only": "The trials in which EM performed well from the second start only.",
        "p": "McNemar's exact test of whether the two succeed equally often.",
        "Adjusted p": "Holm's adjustment for making six tests.",
    }
    rows = [
        [
            f"{START_NAMES[pair.first]}, {START_NAMES[pair.second]}",
            *map(str, (pair.only_first, pair.only_second)),
            *map(p_value, (pair.p_value, adjusted)),
        ]
        for pair, adjusted in start_pairings(study.trials)
    ]
    return TextTable("One start against another", columns, rows if study.trials else [])


STUDY_TABLES = (successes, against_kmeans, between_starts)


def swept(sweep: Sweep) -> TextTable:
    cause = CAUSES[sweep.cause]
    rows = [
        [
            significant(getattr(study.design.scene, sweep.cause)),
            *(f"{tally(study.trials, m).successes} of {len(study.trials)}" for m in METHODS),
        ]
        for study in sweep.studies
        if study.trials
    ]
    columns = dict.fromkeys([cause, *METHODS.values()], "")
    return TextTable(f"Successes against {cause.lower()}", columns, rows)


def verdict(study: Study) -> str:
    """What the paired tests support, and no more."""
    beaten: dict[str, list[str]] = {}
    for pair, adjusted in start_pairings(study.trials):
        if adjusted < LEVEL:
            order = 1 if pair.only_first > pair.only_second else -1
            winner, loser = (pair.first, pair.second)[::order]
            beaten.setdefault(loser, []).append(START_NAMES[winner])
    if not beaten:
        return "These trials do not show any start to be better than another at the 5% level."
    findings = "; ".join(
        f"from {listed(winners)} than from {START_NAMES[loser]}"
        for loser, winners in beaten.items()
    )
    return f"EM succeeds more often {findings}. No other difference is significant at the 5% level."


def notes(study: Study) -> list[str]:
    table = study.design.table
    found = list(table.notes) if table else []
    if table and any((t[s].shortfall or 0) < -LIKELIHOOD_MARGIN for t in study.trials for s in t):
        found.append(
            "Some runs ended above the reference's likelihood: it may not be the best fit."
        )
    for start in STARTS:
        if count := sum(not trial[start].converged for trial in study.trials):
            found.append(
                f"{METHODS[start]} had not converged after {MAX_ITERATIONS:,} steps in {count} of "
                f"the {len(study.trials)} trials, and was judged where it stood."
            )
    return found
