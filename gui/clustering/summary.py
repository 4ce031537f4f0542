"""The result in a few words and numbers, and what was noticed on the way."""

import html

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTextBrowser

from engine.editing.document import Document
from engine.numerals import counted
from engine.plots.criteria import is_same
from gui import glossary
from gui.clustering import grids
from gui.clustering.player import START_NAMES
from gui.theme import appearance
from gui.widgets.controls import ElidedLabel, Level, Notice, button, set_look
from gui.widgets.layout import Card, Statistic, row


class ResultCard(Card):
    def __init__(self) -> None:
        self.shape, self.verdict = ElidedLabel(" ", "muted"), Notice()
        self.bic = Statistic("BIC", glossary.BIC)
        self.likelihood = Statistic("Log-likelihood", glossary.LOG_LIKELIHOOD)
        self.agreement = Statistic("Agreement", f"With the known labels. {glossary.ADJUSTED_RAND}")
        numbers = (self.bic, self.likelihood, self.agreement)
        super().__init__("Result", self.shape, row(*((number, 1) for number in numbers)))
        set_look(self.heading, "figure")
        for statistic in numbers:
            set_look(statistic.value, "title")
        self.verdict.setWordWrap(False)
        self.header.addWidget(self.verdict)
        self.layout().setSpacing(0)  # type: ignore[union-attr]

    def show_document(self, document: Document, busy: bool) -> None:
        fit, findings = document.fit, document.findings
        self.heading.setText(counted(fit.k, "cluster", "clusters") if fit else "No fit yet")
        shape = grids.shape_name(fit) if fit else " "
        self.shape.setText(shape[0].upper() + shape[1:])
        self.verdict.say(*verdict(document, busy))
        self.bic.value.setText(_large(fit.bic) if fit else "–")
        self.likelihood.value.setText(_large(fit.log_likelihood) if fit else "–")
        agreement = findings.agreement if findings else None
        self.agreement.value.setText(
            "–" if agreement is None else f"{agreement:z.2f}".replace("-", "−")
        )
        self.agreement.setVisible(document.subject.observations.known is not None)


def verdict(document: Document, busy: bool) -> tuple[str, Level]:
    fit, search = document.fit, document.search
    if not fit:
        return ("Searching…" if busy else ""), "info"
    if fit.collapsed or fit.spurious:
        return ("Collapsed" if fit.collapsed else "May be spurious"), "warning"
    if document.film:
        return ("Converged", "good") if fit.converged else (f"Iteration {fit.iterations:,}", "info")
    if document.by_hand or not search or not search.best:
        return "By hand", "info"
    if not search.done:
        return ("Best so far…", "info") if busy else ("Search stopped early", "warning")
    if len(search.fits) == 1:
        return ("Converged", "good") if fit.converged else ("Not converged", "warning")
    if is_same(fit, search.best):
        return f"Best of {len(grids.distinct_fits(search)):,} fits", "good"
    return f"BIC {fit.bic - search.best.bic:+,.1f} from the best", "info"


def origin(document: Document) -> str:
    """How a run that was watched began."""
    assert document.film
    method = document.film.origin.method
    if method in START_NAMES:
        return f"a {START_NAMES[method]} start (seed {document.film.origin.seed})"
    return "components placed by hand" if method == "hand" else "the example's start"


def _large(value: float) -> str:
    return f"{value:,.{int(abs(value) < 1e6)}f}".replace("-", "−")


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
        self.outliers = button("", self.outliers_toggled.emit)
        self.outliers.setStyleSheet("padding: 2px 9px;")
        self.outliers.hide()
        self.header.addWidget(self.outliers)
        self._shown: tuple[list[str], str] = ([], "")
        appearance().changed.connect(self._write)

    def show_document(self, document: Document) -> None:
        count, kept = (
            len(document.fit.set_aside) if document.fit else 0,
            document.settings.keep_outliers,
        )
        back = f"Put {counted(count, 'outlier', 'outliers')} back"
        self.outliers.setText("Set outliers aside" if kept else back)
        self.outliers.setVisible(kept or count > 0)
        notes = ["Outliers, if any, are fitted like all other rows."] * kept + grids.notes(document)
        if (notes, document.subject.description) != self._shown:
            self._shown = (notes, document.subject.description)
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
