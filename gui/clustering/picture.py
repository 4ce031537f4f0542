"""The picture with its tools and its player: where edits by hand begin."""

from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QButtonGroup, QFrame, QLabel, QLayout

from engine.arrays import Floats
from engine.editing import gestures, groups
from engine.editing.document import Document
from engine.errors import require
from engine.plots.sketch import Limits
from engine.plots.views import View
from gui.clustering.choices import MOST_GROUPS, FitCard
from gui.clustering.displays import Displays, Layers, describe_row, is_draggable
from gui.clustering.editable_plot import EditablePlot, Tool
from gui.clustering.player import Player, narrate
from gui.clustering.view_bar import AXES, ViewBar
from gui.clustering.workspace import Workspace
from gui.session import Session
from gui.theme import GAP, appearance
from gui.widgets.controls import IconButton, explain, save_button
from gui.widgets.layout import column, row
from gui.widgets.message import Message

RUNNING = "Running EM"
# With more rows than this, people wait for the result rather than study each step.
HURRIED_ROWS = 20_000
TOOLS: dict[Tool, tuple[str, str, str]] = {
    "select": ("pointer", "Move and reshape groups (V)", ""),
    "paint": ("paint", "Paint points (P)", "Click or drag to add points."),
    "erase": ("erase", "Erase points (E)", "Drag over points to erase them."),
    "shift": ("move", "Move points (M)", "Drag to carry the points under the ring."),
}
BRUSHES = {"paint": gestures.Painting, "erase": gestures.Erasing, "shift": gestures.Shifting}
HINTS = {
    "histogram": "Drag a number or a curve: the fit follows.",
    "plane": "Drag a number or an outline: the fit follows.",
    "principal": "Drag a number or an outline: the fit follows.",
    "space": "Drag to turn the view.",
}


@dataclass(frozen=True)
class Viewing:
    """How the document is being looked at."""

    view: View = field(default_factory=View)
    held: Limits | None = None
    layers: Layers = field(default_factory=Layers)
    position: int | None = None
    selected: int | None = None

    def validate(self) -> None:
        require(min(self.position or 0, self.selected or 0) >= 0, "a position is negative")


class _Caption(QLabel):
    """Always two lines high, so that the picture keeps its size as the words change."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setProperty("look", "muted")
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        appearance().zoomed.connect(self._resize)
        self._resize()

    def _resize(self) -> None:
        self.setFixedHeight(appearance().pixels(30))


class PictureCard(QFrame):
    """`moved` fires whenever `shown` may have changed."""

    moved = Signal()

    def __init__(self, session: Session, workspace: Workspace, fit: FitCard) -> None:
        super().__init__()
        self.setObjectName("card")
        self.selected: int | None = None
        self._workspace, self._fit = workspace, fit
        self._displays = Displays()
        self._gesture: gestures.Gesture | None = None
        self._data: object = None
        self.plot, self.bar, self.player = EditablePlot(session), ViewBar(), Player()
        self.complaint, self.hint = Message(), _Caption()
        middle = row(self._tool_strip(), (self.plot, 1), spacing=6)
        self.bar.top.addWidget(save_button("picture", self.plot.actions_menu))
        whole = column(self.bar, self.complaint, (middle, 1), self.player, self.hint, spacing=4)
        whole.setContentsMargins(GAP, GAP, GAP, GAP - 2)
        self.setLayout(whole)
        self.player.hide()

        workspace.changed.connect(self._load)
        workspace.rested.connect(lambda: self._load(True))
        workspace.moved_on.connect(self.complaint.clear)
        self.bar.view_chosen.connect(self._show_view)
        self.bar.layers_chosen.connect(self._show)
        self.player.moved.connect(self._show)
        self.plot.sketched.connect(self._sketched)
        self.plot.picked.connect(self.select)
        self.plot.began.connect(self._begin)
        self.plot.dragged.connect(self._drag)
        self.plot.ended.connect(self._release)
        self.plot.double_clicked.connect(self._add)

    @property
    def shown(self) -> Document | None:
        document = self._workspace.document
        return document.at(self.player.position) if document else None

    def viewing(self) -> Viewing:
        plot, position = self.plot, None if self.player.playing else self.player.position
        return Viewing(plot.choice, plot.held, self.bar.layers, position, self.selected)

    def restore(self, viewing: Viewing) -> None:
        self.bar.show_layers(viewing.layers)
        self.selected = viewing.selected
        self.player.jump(self.player.last if viewing.position is None else viewing.position)
        self.plot.show_view(viewing.view, viewing.held)
        self._show()

    def finish(self) -> None:
        if self.player.playing:
            self.player.jump(self.player.last)

    def select(self, group: int | None) -> None:
        if group != self.selected:
            self.selected = group
            self._show()

    def _tool_strip(self) -> QLayout:
        exclusive = QButtonGroup(self)
        self.tools = {}
        for tool, (icon, name, _) in TOOLS.items():
            self.tools[tool] = IconButton(icon, name, partial(self._take_up, tool))
            self.tools[tool].setCheckable(True)
            exclusive.addButton(self.tools[tool])
        self.tools["select"].setChecked(True)
        self.add = IconButton("add", "Add a group (A), or double-click where it goes", self._add)
        self.remove = IconButton("remove", "Remove the selected group (Delete)", self._remove)
        self.lock = IconButton("lock", "Lock the selected group's place and shape (L)", self._lock)
        self.lock.setCheckable(True)
        self.whole = IconButton("fit", "Show all points (Home)", self.plot.reset_view)
        keys = dict(zip("VPEM", self.tools.values(), strict=True))
        keys |= {"A": self.add, "Del": self.remove, "L": self.lock, "Home": self.whole}
        keys |= {"Space": self.player.toggle, ",": self.player.back, ".": self.player.forward}
        for key, target in keys.items():
            shortcut = QShortcut(QKeySequence(key), self.plot, target.click)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
        sections = (
            self.tools.values(),
            (self.add, self.remove, self.lock),
            (self.whole,),
        )
        return column(*(column(*buttons, spacing=2) for buttons in sections), None)

    def _load(self, fresh: bool) -> None:
        document = self._workspace.document
        if document is None:
            return
        if self._gesture and not self._workspace.dragging:
            self._gesture = None
            self.plot.let_go()
        data = (document.data.table, document.data.selection)
        if data != self._data:
            self._data, self.selected = data, None
            variables, display = document.data.observations.columns.variables, self.plot.display
            same = display and display.cloud.variables == variables
            self.plot.show_view(self.plot.choice if same else View())
        history = document.history
        # After an edit the rows are already shaded, so play goes on from the first E step.
        position = int(document.by_hand) if fresh else None
        play = fresh and (self._fit.follows_edits or not document.by_hand)
        self.player.hurried = len(document.data.observations.values) > HURRIED_ROWS
        self.player.load(history, self._workspace.busy, position, play)
        if not self._gesture:
            self.player.setVisible(history is not None)
        self._show()

    def _show(self) -> None:
        document = self._workspace.document
        if document is None:
            return
        if self.selected is not None and self.selected >= len(document.styles):
            self.selected = None
        display = self._displays.of(document, self.player.position, self.bar.layers, self.selected)
        cloud, view = display.cloud, self.plot.choice
        shown = view.columns_of(cloud.d)[: AXES.get(view.kind_for(cloud))]
        self.plot.describe = partial(describe_row, document, display, shown)
        if display is not self.plot.display:
            self.plot.show_display(display)
        if not self._gesture:
            self.bar.show_view(view, cloud)
            self._offer(document)
        self.moved.emit()

    def _offer(self, document: Document) -> None:
        """Enable what can be done now."""
        data, k, chosen = document.data, len(document.styles), self.selected is not None
        self.bar.switches["true_means"].setEnabled(data.true_means is not None)
        self.bar.switches["known_labels"].setEnabled(data.observations.known is not None)
        self.bar.switches["contours"].setEnabled(self.plot.kind in ("plane", "principal"))
        self.add.setEnabled(0 < k < MOST_GROUPS)
        self.remove.setEnabled(chosen and k > 1)
        self.lock.setEnabled(chosen and is_draggable(document))
        self.lock.setChecked(self.selected in document.locked)

    def _sketched(self) -> None:
        if not self._gesture and not self._workspace.busy:
            for tool in list(TOOLS)[1:]:
                self.tools[tool].setEnabled(self.plot.can_brush)
            if not self.tools[self.plot.tool].isEnabled():
                self.tools["select"].click()
        self._show_hint()

    def _show_hint(self) -> None:
        plot, history, position = self.plot, self.player.history, self.player.position
        if history and position < history.last:
            text = narrate(history, history.frame(position))
        else:
            grips = plot.sketch.grips if plot.sketch else None
            usable = plot.kind == "space" or (grips and grips.movable)
            hint = HINTS.get(plot.kind or "", "") if usable else ""
            caption = plot.sketch.caption if plot.sketch else ""
            text = f"{caption} {TOOLS[plot.tool][2] or hint}".strip()
        self.hint.setText(text)
        explain(self.hint, text)

    def _show_view(self, view: View) -> None:
        turned = self.plot.choice
        self.plot.show_view(View(view.kind, view.columns, turned.azimuth, turned.elevation))
        self._show()

    def _take_up(self, tool: Tool) -> None:
        self.plot.tool = tool
        self._show_hint()

    def variant(self) -> str:
        """The one for EM to go on with after an edit."""
        document = self._workspace.document
        assert document and document.fit
        return self._fit.variant_for(document.fit)

    def _begin(self, kind: str, group: int) -> None:
        document = self.shown
        assert document
        setting = (document, self.plot.plane(), self.variant(), self._fit.follows_edits)
        if kind in BRUSHES:
            gesture: gestures.Gesture = BRUSHES[kind](*setting)
        else:
            gesture = (gestures.Moving if kind == "move" else gestures.Reshaping)(*setting, group)
        self.player.pause()
        self._workspace.begin(gesture.name, dragging=True)
        self._gesture = gesture

    def _drag(self, path: Floats) -> None:
        if self._gesture and self._workspace.dragging:
            self._workspace.follow(partial(self._gesture.advance, path))

    def _release(self, path: Floats) -> None:
        gesture, self._gesture = self._gesture, None
        if gesture and self._workspace.dragging:
            self._workspace.run(RUNNING, partial(gesture.release, path))

    def _add(self, point: Floats | None = None) -> None:
        document = self.shown
        if document and document.fit and document.fit.components < MOST_GROUPS:
            mean = None if point is None else self.plot.plane().mean_at(document.fit.mixture, point)
            work = partial(groups.adding, document, self.variant(), mean)
            self._workspace.edit("Add a group", RUNNING, work)

    def _remove(self) -> None:
        if (document := self.shown) and self.selected is not None:
            work = partial(groups.removing, document, self.variant(), self.selected)
            self.select(None)
            self._workspace.edit("Remove a group", RUNNING, work)

    def _lock(self) -> None:
        if (document := self.shown) and self.selected is not None:
            text = "Unlock a group" if self.selected in document.locked else "Lock a group"
            work = partial(groups.locking, document, self.variant(), self.selected)
            self._workspace.edit(text, RUNNING, work)
