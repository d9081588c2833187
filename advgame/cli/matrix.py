"""`advgame matrix`."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path

from advgame.cli.arguments import Parser
from advgame.data.options import DataOptions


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

    payoffs, rows, columns = read_payoffs(args.file, DataOptions(decimal=args.decimal))
    with warnings.catch_warnings(action="ignore"):
        found = solve(payoffs, args.epsilon, args.method)
    sides = {"row": (rows, found.row.tolist()), "column": (columns, found.column.tolist())}
    if args.json:
        strategies = {side: list(zip(*pair, strict=True)) for side, pair in sides.items()}
        print(json.dumps({"lower": found.lower, "upper": found.upper, **strategies}))
    else:
        print(f"Value {found.value:.6g}, between {found.lower:.9g} and {found.upper:.9g}")
        for (side, (names, weights)), aim in zip(
            sides.items(), ("minimises", "maximises"), strict=True
        ):
            print(f"\nThe {side} player {aim}")
            print(*(f"  {w:.4f}  {name}" for name, w in zip(names, weights, strict=True)), sep="\n")
    if not found.converged:
        print(f"Not converged: the gap is above {args.epsilon:g}")
    return int(not found.converged)
