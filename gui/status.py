"""The status bar: what is running, how far it is, and Cancel."""

from PySide6.QtWidgets import QProgressBar, QStatusBar

from gui.jobs import Runner
from gui.widgets.controls import ElidedLabel, button, small
from gui.widgets.layout import panel, row

# A job shorter than this would only make the bar flicker.
QUIET_SECONDS = 0.15
STEPS = 1000


class StatusBar(QStatusBar):
    def __init__(self, runner: Runner) -> None:
        super().__init__(sizeGripEnabled=False)
        self._runner = runner
        self._resting, self._wait = "Ready", ""
        self.text = ElidedLabel(self._resting, "muted")
        self.bar = QProgressBar(textVisible=False)
        self.bar.setMaximumWidth(220)
        self.bar.setAccessibleName("Progress")
        self.cancel = small(button("Cancel", runner.cancel_visible, "Stop the running work (Esc)."))
        policy = self.cancel.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.cancel.setSizePolicy(policy)
        contents = row((self.text, 1), self.bar, self.cancel)
        contents.setContentsMargins(8, 0, 6, 0)
        self.addPermanentWidget(panel(contents), 1)
        runner.ticked.connect(self._refresh)
        self._refresh()

    def say(self, text: str) -> None:
        """Shown while nothing runs."""
        self._resting = text
        self._refresh()

    def explain_wait(self, text: str) -> None:
        """Shown beside whatever runs."""
        self._wait = text
        self._refresh()

    def _refresh(self) -> None:
        jobs = [job for job in self._runner.visible_jobs() if job.seconds > QUIET_SECONDS]
        doing = [*(f"{job.title}…" for job in jobs), self._wait]
        self.text.setText(" · ".join(filter(None, doing)) or self._resting)
        self.bar.setVisible(bool(jobs))
        self.cancel.setVisible(bool(jobs) and self._runner.cancellable)
        known = [job.progress for job in jobs if job.progress is not None]
        self.bar.setMaximum(STEPS if known or not jobs else 0)
        if known:
            self.bar.setValue(round(STEPS * min(known)))
