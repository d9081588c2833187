"""`advgame reproduce`."""

from collections.abc import Sequence

from omegaconf import DictConfig

from advgame.cli.hydra_app import launch


def run(arguments: Sequence[str]) -> int:
    return launch("reproduce", _job, arguments)


def _job(config: DictConfig, overrides: list[str]) -> None:
    """Run the study, and print each method's test AUC."""
    from advgame.study.reproduce import run_study  # --help need not wait for torch

    results = run_study(config)
    print(f"{'':32}{'Test AUC':<19}Against logistic regression")
    for method, auc in results["auc"].items():
        mean = f"{auc['mean']:.4f} ± {auc['error']:.4f}"
        difference = f"{auc['difference']:+.4f} ± {auc['difference_error']:.4f}"
        print(f"{method:<32}{mean}    {difference}")
    print(f"\nPage: {results['folder']}/study.html")
