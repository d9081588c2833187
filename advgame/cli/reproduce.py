"""`advgame reproduce`."""

from collections.abc import Sequence

from omegaconf import DictConfig

from advgame.cli.hydra_app import launch


def run(arguments: Sequence[str]) -> int:
    return launch("reproduce", _job, arguments)


def _job(config: DictConfig, overrides: list[str]) -> None:
    from advgame.jobs.reproduce import run_study  # --help need not wait for torch

    results = run_study(config)
    print(f"{'':19}{'Test AUC':<19}Against logistic regression")
    for name, own in results["auc"].items():
        difference = f"{own['difference']:+.4f} ± {own['difference_error']:.4f}"
        print(f"{name:<19}{own['mean']:.4f} ± {own['error']:.4f}    {difference}")
    print(f"\nPage: {results['folder']}/study.html")
