"""A project's sections: taking them from the tabs, and showing them there again."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from gui.frames import until
from gui.pages import Pages
from gui.session import Kind, Session

# The tab that holds each kind of problem. The other tabs only look at them.
HOLDERS: dict[Kind, str] = {"model": "derivation", "table": "clustering"}
Sections = dict[str, Any]


@dataclass(frozen=True)
class Overview:
    """`sources` are the names of the files that the project's tables were read from."""

    tab: str = "derivation"
    problem: Kind = "model"
    sources: tuple[str, ...] = ()


def section_types(tabs: Mapping[str, Any]) -> dict[str, Any]:
    """What a project stores of these tabs, and of the window."""
    return {name: tab.State | None for name, tab in tabs.items()} | {"window": Overview}


def taken(session: Session, pages: Pages) -> Sections:
    """A tab is left out if it has not loaded."""
    states = {
        name: tab.state() if name in HOLDERS.values() else _in_step(pages, tab.state())
        for name, tab in pages.tabs.items()
    }
    overview = Overview(pages.name, session.kind, session.writer.sources)
    return dict.fromkeys(pages.names) | states | {"window": overview}


def showing(session: Session, pages: Pages, sections: Sections) -> Iterator[None]:
    """The problems first; the tabs that look at them follow once they exist again."""
    overview = sections["window"]
    session.runner.cancel_all()
    # A tab in sight would work out what is about to be restored.
    pages.show_tab(HOLDERS["model"])
    for name, tab in pages.tabs.items():
        if name in HOLDERS.values():
            tab.restore(sections.get(name) or pages.first_states[name])
    session.choose(overview.problem)
    session.writer.set_sources(overview.sources)
    yield from until(pages.settled)
    for name, tab in pages.tabs.items():
        if name not in HOLDERS.values() and sections.get(name):
            state = _in_step(pages, sections[name])
            # With no results to show, a tab that caught up would start to work them out unseen.
            if getattr(state, overview.problem):
                tab.catch_up()
            tab.restore(state)
    if overview.tab in pages.tabs:
        pages.show_tab(overview.tab)


def _in_step(pages: Pages, state: Any) -> Any:
    """`state` without its results on a problem that the tab holding it has moved on from."""
    stale: dict[str, None] = {
        kind: None
        for kind, name in HOLDERS.items()
        if name in pages.tabs and not pages.tabs[name].has_published
    }
    return state and replace(state, **stale)
