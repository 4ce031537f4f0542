"""The cards that set a study up: the goal, the sample sizes and the truth."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QLineEdit

from engine.numerals import plain, read_whole, shortened
from engine.studies.accuracy import plans, records
from engine.studies.accuracy.naming import MEAN_OF
from engine.studies.accuracy.plans import PlanError
from engine.studies.accuracy.records import LEVELS, Plan, Results
from engine.studies.accuracy.sentences import confidence
from gui import glossary
from gui.theme import appearance
from gui.widgets.controls import IconButton, Notice, Segmented, combo, explain, label, set_look
from gui.widgets.layout import Card, Sidebar, form, row

LONGEST_NAME = 12
NAME_WIDTH = 73
NUMBER_TIP = "A decimal or a fraction, such as 0.25 or 1/4."
TRUTH_TIP = "The parameters that the data are taken to come from; by default the current estimate."
MIXTURE_TIPS = {
    "Spread": "Multiplies every component's fitted standard deviations.",
    "Weights": "Those of {}, separated by semicolons. Only their proportions count.",
    "Mean": "One number for each column, separated by semicolons.",
}


class PlanForm(Sidebar):
    """`typed` fires at each key, and `entered` when a change is complete."""

    typed = Signal()
    entered = Signal()
    reset = Signal()
    complained = Signal()

    def __init__(self) -> None:
        super().__init__(width=268)
        names = ("margin", "first", "last", "iterations", "at", "samples", "seed")
        self.fields = {name: self._field() for name in names}
        self.truth: list[QLineEdit] = []
        self.faulty = False
        self.parameter = combo("Parameter", {})
        self.level = combo("Confidence", {level: confidence(level) for level in LEVELS})
        self.spacing = Segmented("Spacing", {"linear": "Linear", "log": "Log"})
        self.notices = {name: Notice() for name in ("goal", "study", "truth")}
        self.reset_button = IconButton("undo", "Use the current estimate", self.reset.emit, True)
        self._truth_form = form()
        self.level.activated.connect(self.entered)
        self.spacing.chosen.connect(self.entered)
        self.fields["iterations"].setPlaceholderText("to the limit")
        truth = Card("Truth", self._truth_form, self.notices["truth"], tip=TRUTH_TIP)
        truth.header.addWidget(self.reset_button)
        goal = Card("Goal", self._goal_form(), self.notices["goal"])
        for card in (goal, Card("Study", self._study_form(), self.notices["study"]), truth):
            self.body.addWidget(card)
        self.body.addStretch(1)
        appearance().changed.connect(self._align_names)

    def _field(self) -> QLineEdit:
        field = QLineEdit()
        field.textEdited.connect(self.typed)
        field.returnPressed.connect(self.entered)
        return field

    def _goal_form(self) -> QFormLayout:
        return form(
            ("Parameter", self.parameter, "The parameter that the answer and the plots are about."),
            ("Within ±", self.fields["margin"], "How close to the truth the estimate should be."),
            ("Confidence", self.level, "How often it should be that close."),
        )

    def _study_form(self) -> QFormLayout:
        fields, range_tip = self.fields, "The sample sizes to study, both ends included."
        for end in ("first", "last"):
            fields[end].setAccessibleName(f"{end.title()} n")
            explain(fields[end], range_tip)
        return form(
            ("n from", row(fields["first"], label("to"), fields["last"], spacing=4), range_tip),
            ("Spacing", self.spacing, "How the sizes are spread over the range."),
            (
                "Iterations",
                fields["iterations"],
                "Stop EM after so many; leave empty for its limit.",
            ),
            ("Your n", fields["at"], "The sample size at which the sources of error are compared."),
            (
                "Samples",
                fields["samples"],
                "Random samples at each n, where no exact sum is feasible.",
            ),
            ("Seed", fields["seed"], glossary.SEED),
        )

    def prepare(self, results: Results | None, components: Sequence[str] = ()) -> None:
        """Make room for a study's parameters, and a mixture's named `components`. The form is
        disabled until a plan is shown."""
        truths = results.fields if results else ()
        self.parameter.clear()
        self.parameter.addItems(results.names if results else ())
        while self._truth_form.rowCount():
            self._truth_form.removeRow(0)
        self.truth = [self._field() for _ in truths]
        before = self.fields["seed"]
        for name, field in zip(truths, self.truth, strict=True):
            field.setAccessibleName(f"True {name}")
            tip = MIXTURE_TIPS[name.split(" ")[0]] if components else NUMBER_TIP
            explain(field, tip.format("; ".join(components)))
            if components and self._truth_form.rowCount() == 2:
                self._truth_form.addRow(label("Means", "muted"))
            title = shortened(name.removeprefix(MEAN_OF), LONGEST_NAME)
            self._truth_form.addRow(
                label(title[:1].upper() + title[1:] if components else title, tip=name), field
            )
            self.setTabOrder(before, before := field)
        self.setTabOrder(before, self.reset_button)
        self._align_names()
        self.complain(None)
        self.setEnabled(False)

    def _align_names(self) -> None:
        for rows in self.findChildren(QFormLayout):
            first = rows.itemAt(0, QFormLayout.ItemRole.LabelRole)
            if first and (name := first.widget()):
                name.setMinimumWidth(appearance().pixels(NAME_WIDTH))

    def show_plan(self, plan: Plan) -> None:
        for name, field in self.fields.items():
            value = getattr(plan, name)
            field.setText("" if value is None else plain(value, 15))
        self.show_truth(plan.truth)
        self.parameter.setCurrentIndex(plan.parameter)
        self.level.setCurrentIndex(LEVELS.index(plan.level))
        self.spacing.set_value("log" if plan.logarithmic else "linear")
        self.setEnabled(True)

    def show_truth(self, truth: Sequence[str]) -> None:
        for field, text in zip(self.truth, truth, strict=True):
            field.setText(text)
            field.setCursorPosition(0)

    def plan(self) -> Plan:
        """What the form says, or a PlanError."""
        texts = {name: field.text() for name, field in self.fields.items()}

        def whole(name: str, what: str, least: int, most: int) -> int:
            with plans.reading(name):
                return read_whole(texts[name], what, least, most)

        unlimited = not texts["iterations"].strip()
        return Plan(
            tuple(field.text() for field in self.truth),
            *plans.read_range(texts["first"], texts["last"]),
            at=whole("at", "Your n", 1, records.LARGEST_N),
            samples=whole("samples", "The number of samples", 2, records.MOST_SAMPLES),
            logarithmic=self.spacing.value() == "log",
            iterations=None
            if unlimited
            else whole("iterations", "The number of iterations", 0, records.MOST_ITERATIONS),
            seed=whole("seed", "The seed", 0, records.MOST_SEED),
            parameter=self.parameter.currentIndex(),
            margin=plans.read_margin(texts["margin"]),
            level=self.level.currentData(),
        )

    def complain(self, error: PlanError | None) -> None:
        """Mark the fields at fault, and say why beneath them; None clears all marks."""
        faulty, card = [], ""
        if error and error.field == "truth":
            faulty, card = self.truth if error.index is None else [self.truth[error.index]], "truth"
        elif error:
            faulty, card = (
                [self.fields[error.field]],
                "goal" if error.field == "margin" else "study",
            )
        for field in (*self.fields.values(), *self.truth):
            set_look(field, "invalid" if field in faulty else "")
        for name, notice in self.notices.items():
            notice.say(str(error) if name == card else "", "error")
        if self.faulty != bool(error):
            self.faulty = bool(error)
            self.complained.emit()
