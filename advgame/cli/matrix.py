"""`advgame matrix`."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path

from advgame.cli.arguments import Parser
from advgame.data.options import DataOptions
from advgame.system.terminal import show


def run(arguments: Sequence[str]) -> int:
    parser = Parser(
        "advgame matrix", description="Solve a zero-sum game. The row player minimises."
    )
    parser.add_argument("file", metavar="FILE", type=Path, help="the payoffs, as CSV or xlsx")
    parser.add_argument(
        "--epsilon", type=float, default=1e-3, help="the gap, in the payoffs' units"
    )
    parser.add_argument(
        "--method", default="auto", help="optimistic, average, best_round, both, lp"
    )
    parser.add_argument("--decimal", choices=[".", ","], help="the decimal mark, if it is in doubt")
    parser.add_argument("--json", action="store_true", help="print every digit, as JSON")
    args = parser.parse_args(arguments)
    from advgame.data.payoffs import read_payoffs  # --help need not wait for torch
    from advgame.zero_sum import solve

    payoffs, row_names, column_names = read_payoffs(args.file, DataOptions(decimal=args.decimal))
    with warnings.catch_warnings(action="ignore"):  # a shortfall is printed below
        solution = solve(payoffs, args.epsilon, args.method)
    row = list(zip(row_names, solution.row.tolist(), strict=True))
    column = list(zip(column_names, solution.column.tolist(), strict=True))
    if args.json:
        bounds = {"lower": solution.lower, "upper": solution.upper}
        print(json.dumps(bounds | {"row": row, "column": column}))
    else:
        show(f"Value {solution.value:.6g}, between {solution.lower:.9g} and {solution.upper:.9g}")
        _show_strategy("The row player minimises", row)
        _show_strategy("The column player maximises", column)
    if not solution.converged:
        show(f"Not converged: the gap is above {args.epsilon:g}")
        return 1
    return 0


def _show_strategy(title: str, strategy: list[tuple[str, float]]) -> None:
    show(f"\n{title}")
    for name, probability in strategy:
        show(f"  {probability:.4f}  {name}")
