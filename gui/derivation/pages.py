"""The model's two pages beside its form, with the form's messages floating over them."""

from typing import Literal

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from gui.derivation.deriver import GREYED, Deriver
from gui.derivation.fit_page import TITLE, FitPage
from gui.derivation.form.callout import Callout
from gui.derivation.sidebar import ModelSidebar
from gui.session import Session
from gui.theme import GAP
from gui.widgets.layout import column

Page = Literal["derivation", "fit"]
PAGES: dict[Page, str] = {"derivation": "The algorithm", "fit": TITLE}


class ModelPages(QWidget):
    """The owner fills `algorithm`. The `fit` page is made when first asked for; until then
    `made_fit` is None."""

    edited = Signal()

    def __init__(
        self, session: Session, deriver: Deriver, sidebar: ModelSidebar, save_hidden: QAction
    ) -> None:
        super().__init__()
        self._session, self._deriver, self._save_hidden = session, deriver, save_hidden
        self.made_fit: FitPage | None = None
        self.bar, self._stack = QTabBar(expanding=False), QStackedWidget()
        self.bar.setAccessibleName("Pages of the model")
        for title in PAGES.values():
            self.bar.addTab(title)
        self.setLayout(column(self.bar, (self._stack, 1), spacing=GAP - 2))
        self.algorithm = QWidget()
        self._stack.addWidget(self.algorithm)
        self.fault = Callout(self, sidebar, "error")
        self.arguments = Callout(self, sidebar, "accent", self.fault)
        self.arguments.setTextFormat(Qt.TextFormat.RichText)
        self.bar.currentChanged.connect(self._turned)
        self.bar.tabBarClicked.connect(self.edited)
        deriver.changed.connect(self._show_fit)

    @property
    def fit(self) -> FitPage:
        if not self.made_fit:
            service = self._deriver.service
            self.made_fit = FitPage(self._session, service, self._save_hidden, self._stack)
            self.made_fit.edited.connect(self.edited)
            self._stack.addWidget(self.made_fit)
            self._show_fit()
        return self.made_fit

    @property
    def page(self) -> Page:
        return list(PAGES)[self.bar.currentIndex()]

    def turn_to(self, page: Page) -> None:
        self.bar.setCurrentIndex(list(PAGES).index(page))

    def _turned(self) -> None:
        self._stack.setCurrentWidget(self.fit if self.page == "fit" else self.algorithm)

    def _show_fit(self) -> None:
        deriver, page = self._deriver, self.made_fit
        if page and deriver.outcome and deriver.derivation and deriver.complete:
            page.show_fit(deriver.outcome.model, deriver.derivation)
        elif page and deriver.job.running:
            page.show_nothing("Fitting…")
        elif page:
            page.show_nothing(deriver.notice()[0].removesuffix(GREYED))
