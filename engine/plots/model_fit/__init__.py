"""Pictures of a typed model's data with its fit. Which ones it has follows from its statements.

response       one seen variable: its cells, its components and what it depends on
rows           a variable against a covariate, along a chain, by group, or with its errors
distributions  a variable's histogram or survival curve; counts of categories and patterns
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from engine.plots.model_fit import distributions, rows
from engine.plots.model_fit.response import Response
from engine.plots.sketch import Sketch
from engine.symbolic.fit import CategoryFit

if TYPE_CHECKING:
    from engine.symbolic.fit.rows import RowFit

View = Callable[[], Sketch]
MOST_GROUPS = 100


def views(fit: "RowFit | CategoryFit", series: Sequence[str]) -> dict[str, View]:
    """By title, the most telling first. `series` has the components' colours."""
    if isinstance(fit, CategoryFit):
        return {"Observed and expected counts": partial(distributions.categories, fit)}
    responses = [Response(fit, variable, series) for variable in fit.responses]
    responses = [response for response in responses if len(response.rows)]
    found = [view for response in responses for view in _of_rows(response)]
    items = [each for each in responses if each.laws == {"Bernoulli"} and each.names[1:]]
    if items[1:] and all(item.names == items[0].names for item in items):
        found.append(("Items in each class", partial(distributions.items, items)))
    if patterns := distributions.patterns(fit, responses):
        found.append(("Observed and expected counts", partial(distributions.categories, patterns)))
    return dict(found + [view for response in responses for view in _of_distribution(response)])


def _of_rows(response: Response) -> Iterator[tuple[str, View]]:
    fit, name = response.fit, response.heading
    if "Categorical" in response.laws:
        return
    if fit.is_chain:
        yield f"{name} along the rows", partial(rows.along_chain, response)
    for column in response.predictors:
        yield f"{name} against {fit.headings[column]}", partial(rows.against, response, column)
    if fit.per and fit.sheet.groups.max() < MOST_GROUPS:
        yield f"{name} by {fit.per}", partial(rows.by_group, response)
    if response.has_own_errors:
        yield f"{name} in order, with errors", partial(rows.with_errors, response)


def _of_distribution(response: Response) -> Iterator[tuple[str, View]]:
    name = response.heading
    if response.threshold is not None or (response.predictors and not response.is_whole):
        return
    if response.is_lifetime:
        yield f"Survival curve of {name}", partial(distributions.cumulative, response)
    if response.is_exact or response.bins is not None:
        yield f"Distribution of {name}", partial(distributions.histogram, response)
    elif not response.is_lifetime:
        yield f"Cumulative distribution of {name}", partial(distributions.cumulative, response)
