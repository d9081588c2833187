"""Brings our part of an older checkpoint up to the present format."""

from typing import Any

State = dict[str, Any]

RENAMED_TABLES = {"give": "contraction", "estimate": "dual_estimate", "pulls": "slopes"}


def upgraded(state: State) -> State:
    """Return `state` in the present format."""
    if state["format"] == 1 and "run" in state:  # that of `MinibatchModule` has not changed
        run = state["run"]
        state = state | {
            "run": {
                "steps": run["steps"],
                "handover": run["handover"],
                "progress": {"reference_gap": run["mark"], "idle_steps": run["waited"]},
                "solver": _solver_from_format_1(run["solver"]),
            }
        }
    return state


def _solver_from_format_1(old: State) -> State:
    is_newton = "surplus" in old
    if not is_newton:
        return {key: value for key, value in old.items() if key == "step_size"}
    newton = {
        "continuation": {"extra_reg": old["surplus"]},
        "progress": {"reference_gap": old["mark"], "idle_steps": old["idle"]},
        "rows": {RENAMED_TABLES.get(name, name): table for name, table in old["rows"].items()},
    }
    is_nash = "stuck" in old
    if is_nash:
        return newton | {"is_stuck": old["stuck"]}
    return newton | {
        "step_size": old["step_size"],
        "smoothing": {"barrier": old["barrier"], "width": old["width"]},
        "damping": {"value": old["damping"]},
        "windows": {"drift": old["drift"]},
        "response_rtol": old["accuracy"],
        "is_cycling": old["cycling"],
    }
