"""The result in a few words and numbers, and what was noticed on the way."""

import html
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTextBrowser

from engine.editing.document import Document
from engine.numerals import counted, fixed, shortened
from engine.plots.criteria import distinct_fits, form, is_same, objection
from gui import glossary
from gui.clustering import grids
from gui.theme import GAP, appearance
from gui.widgets.controls import Level, Notice, button, explain, label, set_look, small
from gui.widgets.layout import Card, Statistic, column, row

CAUTIONS = {"close": "Close call", "poor": "Fits badly"}


class ResultCard(Card):
    """The headline, why this fit was chosen, and a button for any remedy.

    `show` is called with the name of a fit of the search: its "rival" or its "best".
    """

    def __init__(self, show: Callable[[str], None], try_more: Callable[[], None]) -> None:
        self.model, self.why = label(" ", "muted", wrap=True), label(wrap=True)
        self.verdict = Notice()
        self.bic = Statistic("Score (BIC)", glossary.BIC)
        self.likelihood = Statistic("Log-likelihood", glossary.LOG_LIKELIHOOD)
        self.agreement = Statistic("Agreement", f"With the known labels. {glossary.ADJUSTED_RAND}")
        self.rival = button("Show the runner-up", partial(show, "rival"))
        self.best = button("Show the best fit", partial(show, "best"))
        self.more = button("Try more groups", try_more)
        numbers = (self.bic, self.likelihood, self.agreement)
        remedies = (self.rival, self.best, self.more)
        for remedy in remedies:
            small(remedy).hide()
        words = column(self.model, self.why, row(*remedies, None, spacing=4), spacing=3)
        super().__init__("Result", words, row(*numbers, None, spacing=2 * GAP))
        set_look(self.heading, "figure")
        for statistic in numbers:
            set_look(statistic.value, "title")
        self.verdict.setWordWrap(False)
        self.header.addWidget(self.verdict)
        self.layout().setSpacing(0)  # type: ignore[union-attr]

    def show_document(self, document: Document, busy: bool) -> None:
        fit, tally, search = document.fit, document.tally, document.search
        self.heading.setText(counted(fit.k, "group") if fit else "No fit yet")
        joined = f"; {fit.components} components" if fit and fit.components > fit.k else ""
        self.model.setText(grids.model_name(fit) + joined if fit else " ")
        self.verdict.say(*verdict(document, busy))
        self.why.setText(why := explanation(document))
        self.why.setVisible(bool(why))
        self.model.setVisible(not (fit and why.startswith(fit.title) and form(fit) in why))
        explain(self.verdict, why)
        chosen, done = is_chosen(document), bool(search and search.done)
        self.rival.setVisible(chosen and bool(search and search.rival))
        self.more.setVisible(chosen and grids.stopped_at_the_top(document))
        self.best.setVisible(done and not chosen and not document.by_hand)
        self.bic.value.setText(_large(fit.bic) if fit else "–")
        self.likelihood.value.setText(_large(fit.log_likelihood) if fit else "–")
        self.agreement.value.setText(fixed(tally.agreement if tally else None, 2))
        known = shortened(document.data.selection.label or "", 11)
        self.agreement.name.setText(f"Agreement with {known}")
        self.agreement.setVisible(document.data.observations.known is not None)


def is_chosen(document: Document) -> bool:
    """Whether the fit is the one that a finished search chose."""
    fit, search = document.fit, document.search
    edited = document.history or document.by_hand or document.regrouped
    return bool(fit and search and search.done and not edited and is_same(fit, search.best))


def explanation(document: Document) -> str:
    """Why the fit was chosen and what speaks against it, or why it was passed over."""
    fit, search = document.fit, document.search
    if not (fit and search and is_chosen(document)):
        return objection(fit) if fit and not document.history and not document.by_hand else ""
    top = f"No more than {search.ks[-1]} were tried, and more may fit better."
    sentences = (search.reason, search.caution or top * grids.stopped_at_the_top(document))
    return " ".join(filter(None, sentences))


def verdict(document: Document, busy: bool) -> tuple[str, Level]:
    fit, search = document.fit, document.search
    if not fit:
        return ("Searching…" if busy else ""), "info"
    if not fit.sound:
        return ("Collapsed" if fit.collapsed else "May not be real"), "warning"
    if document.history:
        return ("Converged", "good") if fit.converged else (f"Iteration {fit.iterations:,}", "info")
    if document.by_hand or document.regrouped or not search or not search.best:
        return "By hand", "info"
    if not search.done:
        return ("Best so far…", "info") if busy else ("Search stopped early", "warning")
    if not is_same(fit, search.best):
        behind = f"BIC {fit.bic - search.best.bic:+,.1f} from the best"
        return ("Passed over", "warning") if fit.passed_over else (behind, "info")
    if grids.stopped_at_the_top(document):
        return "Perhaps more", "warning"
    if search.verdict in CAUTIONS:
        return CAUTIONS[search.verdict], "warning"
    if len(search.fits) == 1:
        return ("Converged", "good") if fit.converged else ("Not converged", "warning")
    return f"Best of {len(distinct_fits(search)):,} fits", "good"


def _large(value: float) -> str:
    return fixed(value, int(abs(value) < 1e6))


class NotesCard(Card):
    outliers_toggled = Signal()

    def __init__(self) -> None:
        self.text = QTextBrowser()
        self.text.setAccessibleName("Notes")
        self.text.setStyleSheet("border: none; background: transparent;")
        self.text.document().setDocumentMargin(0)
        self.text.setMinimumHeight(40)
        self.text.setTabChangesFocus(True)
        super().__init__("Notes", (self.text, 1))
        self.outliers = small(button("", self.outliers_toggled.emit))
        self.outliers.hide()
        self.header.addWidget(self.outliers)
        self._shown: tuple[list[str], str] = ([], "")
        appearance().changed.connect(self._write)

    def show_document(self, document: Document) -> None:
        count = len(document.fit.set_aside) if document.fit else 0
        kept = document.settings.keep_outliers
        back = f"Put {counted(count, 'outlier', 'outliers')} back"
        self.outliers.setText("Set outliers aside" if kept else back)
        self.outliers.setVisible(kept or count > 0)
        notes = ["Outliers, if any, are fitted like all other rows."] * kept + grids.notes(document)
        if (notes, document.data.description) != self._shown:
            self._shown = (notes, document.data.description)
            self._write()

    def _write(self) -> None:
        notes, description = self._shown
        theme, size = appearance().theme, appearance().pixels(12)
        parts = [(description, theme.muted)] * bool(description) + [(n, theme.ink) for n in notes]
        self.text.setHtml(
            "".join(
                f'<p style="margin: 0 0 5px; color: {colour}; font-size: {size}px">'
                f"{html.escape(text)}</p>"
                for text, colour in parts or [("Nothing unusual was noticed.", theme.muted)]
            )
        )
