"""What keeps the Newton steps from overshooting, and from going round in circles."""

from dataclasses import dataclass

CYCLE_DAMPING_FACTOR = 3
MAX_DRIFT = 0.05  # w may move by this fraction of its length before the windows are found afresh
SHORT_STEP = 0.2  # a step that is cut to less than this has probably met a stale window


@dataclass
class Damping:
    """Levenberg's damping: `value` is added to the diagonal of the Hessian, which has λ+ on it."""

    value: float = 0.0

    def adapt_(self, step_size: float, reg: float) -> None:
        """Lower the damping after a full step, and raise it after a shortened one."""
        if step_size == 1:
            self.value /= 2
        else:
            self.value = (self.value + reg) / step_size**0.5 - reg

    def break_cycle_(self, reg: float) -> None:
        """Raise the damping sharply."""
        self.value = CYCLE_DAMPING_FACTOR * (self.value + reg)


@dataclass
class WindowSchedule:
    """Says when the candidates' windows are stale. Finding them takes some 20 passes."""

    drift: float = 0.0  # how far w has moved since, relative to its length

    def record_(self, relative_step: float, step_size: float, is_cycling: bool) -> bool:
        """Take note of a step, and return whether to find the windows now."""
        self.drift += relative_step
        has_drifted = not self.drift <= MAX_DRIFT  # also if w is 0, where the drift is NaN
        # New windows change the cost that is being lowered, and so can keep a cycle going.
        is_due = step_size < SHORT_STEP or (has_drifted and not is_cycling)
        if is_due:
            self.drift = 0.0
        return is_due
