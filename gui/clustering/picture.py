"""The picture with its tools and its player: where edits by hand begin."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QButtonGroup, QFrame, QLayout

from engine.arrays import Floats
from engine.editing import gestures, tasks
from engine.editing.components import mean_at
from engine.editing.document import Document
from engine.plots.lens import Lens
from engine.plots.sketch import Limits
from gui.clustering.choices import MOST_CLUSTERS
from gui.clustering.displays import Displays, Layers, describe_row
from gui.clustering.lens_bar import AXES, LensBar
from gui.clustering.player import Player, narrate
from gui.clustering.stage import Stage, Tool
from gui.clustering.workspace import Workspace
from gui.session import Session
from gui.theme import GAP
from gui.widgets.controls import ElidedLabel, IconButton, Notice
from gui.widgets.layout import column, row

RUNNING = "Running EM"
# With more rows than this, people wait for the result rather than study each step.
HURRIED_ROWS = 20_000
TOOLS: dict[Tool, tuple[str, str, str]] = {
    "select": ("pointer", "Move and reshape clusters (V)", ""),
    "paint": ("paint", "Paint points (P)", "Click or drag to add points."),
    "erase": ("erase", "Erase points (E)", "Drag over points to erase them."),
    "shift": ("move", "Move points (M)", "Drag to carry the points under the ring."),
}
BRUSHES = {"paint": gestures.Painting, "erase": gestures.Erasing, "shift": gestures.Shifting}
HINTS = {
    "histogram": "Drag a number or a curve: the fit follows.",
    "plane": "Drag a number or an ellipse: the fit follows.",
    "principal": "Drag a number or an ellipse: the fit follows.",
    "space": "Drag to turn the view.",
}


@dataclass(frozen=True)
class Viewing:
    """How the document is being looked at."""

    lens: Lens = field(default_factory=Lens)
    held: Limits | None = None
    layers: Layers = field(default_factory=Layers)
    position: int | None = None
    selected: int | None = None


class PictureCard(QFrame):
    """`steering` is the Fit card's. `moved` fires whenever `shown` may have changed."""

    moved = Signal()

    def __init__(
        self, session: Session, workspace: Workspace, steering: Callable[[str], tuple[str, bool]]
    ) -> None:
        super().__init__()
        self.setObjectName("card")
        self.selected: int | None = None
        self._workspace, self._steering = workspace, steering
        self._displays = Displays()
        self._gesture: gestures.Gesture | None = None
        self._subject: object = None
        self.stage, self.bar, self.player = Stage(session), LensBar(), Player()
        self.complaint, self.hint = Notice(), ElidedLabel(look="muted")
        self._save = IconButton("save", "Save or copy this picture", self._open_menu, flat=True)
        middle = row(self._tool_strip(), (self.stage, 1), spacing=6)
        self.bar.top.addWidget(self._save)
        whole = column(self.bar, self.complaint, (middle, 1), self.player, self.hint, spacing=4)
        whole.setContentsMargins(GAP, GAP, GAP, GAP - 2)
        self.setLayout(whole)
        self.player.hide()

        workspace.changed.connect(self._load)
        workspace.rested.connect(lambda: self._load(True))
        workspace.complained.connect(lambda text: self.complaint.say(text, "error"))
        self.bar.lens_chosen.connect(self._look_through)
        self.bar.layers_chosen.connect(self._show)
        self.player.moved.connect(self._show)
        self.stage.sketched.connect(self._show_hint)
        self.stage.picked.connect(self.select)
        self.stage.began.connect(self._begin)
        self.stage.dragged.connect(self._drag)
        self.stage.ended.connect(self._release)
        self.stage.double_clicked.connect(self._add)

    @property
    def shown(self) -> Document | None:
        document = self._workspace.document
        return document.at(self.player.position) if document else None

    def viewing(self) -> Viewing:
        stage, position = self.stage, None if self.player.playing else self.player.position
        return Viewing(stage.lens, stage.held, self.bar.layers, position, self.selected)

    def restore(self, viewing: Viewing) -> None:
        self.bar.layers, self.selected = viewing.layers, viewing.selected
        self.player.jump(self.player.last if viewing.position is None else viewing.position)
        self.stage.look_through(viewing.lens, viewing.held)
        self._show()

    def finish(self) -> None:
        if self.player.playing:
            self.player.jump(self.player.last)

    def select(self, component: int | None) -> None:
        if component != self.selected:
            self.selected = component
            self._show()

    def _tool_strip(self) -> QLayout:
        group = QButtonGroup(self)
        self.tools = {}
        for tool, (icon, name, _) in TOOLS.items():
            self.tools[tool] = IconButton(icon, name, partial(self._take_up, tool))
            self.tools[tool].setCheckable(True)
            group.addButton(self.tools[tool])
        self.tools["select"].setChecked(True)
        self.add = IconButton("add", "Add a cluster (A), or double-click where it goes", self._add)
        self.remove = IconButton("remove", "Remove the selected cluster (Delete)", self._remove)
        self.lock = IconButton(
            "lock", "Lock the selected cluster's place and shape (L)", self._lock
        )
        self.lock.setCheckable(True)
        self.whole = IconButton("fit", "Show all points (Home)", self.stage.reset_view)
        keys = dict(zip("VPEM", self.tools.values(), strict=True))
        keys |= {"A": self.add, "Del": self.remove, "L": self.lock, "Home": self.whole}
        keys |= {"Space": self.player.toggle, ",": self.player.back, ".": self.player.forward}
        for key, target in keys.items():
            shortcut = QShortcut(QKeySequence(key), self.stage, target.click)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
        groups = (
            self.tools.values(),
            (self.add, self.remove, self.lock),
            (self.whole,),
        )
        return column(*(column(*buttons, spacing=2) for buttons in groups), None)

    def _load(self, fresh: bool) -> None:
        document = self._workspace.document
        if document is None:
            return
        if self._gesture and not self._workspace.dragging:
            self._gesture = None
            self.stage.let_go()
        subject = (document.subject.table, document.subject.selection)
        if subject != self._subject:
            self._subject, self.selected = subject, None
            same = (
                self.stage.display
                and self.stage.display.cloud.names == document.subject.observations.names
            )
            self.stage.look_through(self.stage.lens if same else Lens())
        film = document.film
        # After an edit the rows are already shaded, so play goes on from the first E step.
        position = int(document.by_hand) if fresh else None
        play = fresh and (self._following() or not document.by_hand)
        self.player.hurried = len(document.subject.observations.values) > HURRIED_ROWS
        self.player.load(film, self._workspace.busy, position, play)
        if not self._gesture:
            self.player.setVisible(film is not None)
        self._show()

    def _show(self) -> None:
        document = self._workspace.document
        if document is None:
            return
        if self.selected is not None and self.selected >= len(document.slots):
            self.selected = None
        display = self._displays.of(document, self.player.position, self.bar.layers, self.selected)
        names, lens = display.cloud.names, self.stage.lens
        shown = lens.columns_of(len(names))[: AXES.get(lens.view_of(len(names)))]
        self.stage.describe = partial(describe_row, document, display, shown)
        if display is not self.stage.display:
            self.stage.show_display(display)
        if not self._gesture:
            self.bar.show_lens(lens, names)
            self._offer(document)
        self.moved.emit()

    def _offer(self, document: Document) -> None:
        """Enable what can be done now."""
        subject, k, chosen = document.subject, len(document.slots), self.selected is not None
        self.bar.switches["true_means"].setEnabled(subject.true_means is not None)
        self.bar.switches["known_labels"].setEnabled(subject.observations.known is not None)
        self.bar.switches["contours"].setEnabled(self.stage.kind in ("plane", "principal"))
        for tool in list(TOOLS)[1:]:
            self.tools[tool].setEnabled(self.stage.kind in ("histogram", "plane"))
        if not self.tools[self.stage.tool].isEnabled():
            self.tools["select"].click()
        self.add.setEnabled(0 < k < MOST_CLUSTERS)
        self.remove.setEnabled(chosen and k > 1)
        self.lock.setEnabled(chosen)
        self.lock.setChecked(self.selected in document.locked)

    def _show_hint(self) -> None:
        stage, film, position = self.stage, self.player.film, self.player.position
        if film and position < film.last:
            text = narrate(film, film.frame(position))
        else:
            hint = (
                HINTS.get(stage.kind or "", "") if stage.display and stage.display.mixture else ""
            )
            caption = stage.sketch.caption if stage.sketch else ""
            text = f"{caption} {TOOLS[stage.tool][2] or hint}".strip()
        self.hint.setText(text)
        self.hint.setToolTip(text)

    def _look_through(self, lens: Lens) -> None:
        turned = self.stage.lens
        self.stage.look_through(Lens(lens.view, lens.columns, turned.azimuth, turned.elevation))
        self._show()

    def _take_up(self, tool: Tool) -> None:
        self.stage.tool = tool
        self._show_hint()

    def _structure(self) -> str:
        document = self._workspace.document
        return self._steering(document.fit.structure if document and document.fit else "VVV")[0]

    def _following(self) -> bool:
        return self._steering("VVV")[1]

    def _open_menu(self) -> None:
        self.stage.actions_menu().popup(self._save.mapToGlobal(self._save.rect().bottomLeft()))

    def _begin(self, kind: str, component: int) -> None:
        document = self.shown
        assert document
        # An ellipse drawn freely fits no narrower structure.
        structure = "VVV" if kind == "reshape" else self._structure()
        setting = (document, self.stage.plane(), structure, self._following())
        if kind in BRUSHES:
            gesture: gestures.Gesture = BRUSHES[kind](*setting)
        else:
            gesture = (gestures.Moving if kind == "move" else gestures.Reshaping)(
                *setting, component
            )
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
        if document and document.fit and document.fit.k < MOST_CLUSTERS:
            mean = (
                None if point is None else mean_at(document.fit.mixture, self.stage.plane(), point)
            )
            work = partial(tasks.adding, document, self._structure(), mean)
            self._workspace.edit("Add a cluster", RUNNING, work)

    def _remove(self) -> None:
        if (document := self.shown) and self.selected is not None:
            work = partial(tasks.removing, document, self._structure(), self.selected)
            self.select(None)
            self._workspace.edit("Remove a cluster", RUNNING, work)

    def _lock(self) -> None:
        if (document := self.shown) and self.selected is not None:
            text = "Unlock a cluster" if self.selected in document.locked else "Lock a cluster"
            work = partial(tasks.locking, document, self._structure(), self.selected)
            self._workspace.edit(text, RUNNING, work)
