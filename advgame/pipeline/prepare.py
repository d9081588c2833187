"""Stage 1: from the config to the rows, their split and the recipe."""

from dataclasses import dataclass, replace
from typing import Any

from advgame.data.dataset import LATEST_TOKENISER, Dataset
from advgame.data.encoder import Encoder
from advgame.data.held_out_files import read_test_files
from advgame.data.leaks import late_filled_columns, leaking_columns
from advgame.data.options import Notes
from advgame.data.read import read
from advgame.data.sample import SPLIT_DATE
from advgame.data.split import hold_out
from advgame.data.tables.columns import quoted_names
from advgame.errors import InputError
from advgame.evaluation.objective import Objective
from advgame.evaluation.problem import TrainingSet
from advgame.files import checksum
from advgame.game.minimax import MINIMAX
from advgame.game.nash import NASH
from advgame.learners.floored import FlooredLinearSpec
from advgame.learners.linear import LinearSpec
from advgame.learners.registry import parse_learner
from advgame.learners.spec import LearnerSpec
from advgame.losses import Antagonistic
from advgame.pipeline.recipe import Recipe, SolverOptions
from advgame.player_spec import AUTO
from advgame.solvers.budget import BudgetNewton
from advgame.solvers.run import SOLVERS, Run
from advgame.threats.registry import parse_threat
from advgame.threats.threat import ThreatModel
from advgame.training.schema import Config

BUDGET_TARGET = "advgame.BudgetAdversary"
OPEN_GAMES = ("nash", "minimax")  # what `game: auto` chooses from, with the default first


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """What a run knows before it has trained anything.

    Attributes:
        training: The rows without the `test` rows. Tuning sees only these, and so does the model
            that is tested.
        final: The rows of the model that is saved: all of a user's `data.path`.
        recipe: With its open settings at their defaults.
        digest: A hash of the data and of the settings, to tell whether a run is still the same.
    """

    training: TrainingSet
    test: Dataset
    final: TrainingSet
    recipe: Recipe
    objective: Objective
    wants_tuning: bool
    digest: str


def prepare(config: Config, notes: Notes) -> Prepared:
    """Read and split the data, and refuse any mistake that would otherwise show after tuning."""
    objective = Objective(config.tuning.objective, config.target_fpr, config.tuning.budgets)
    options = config.data
    is_sample = options.path is None
    has_test_files = options.test_path is not None
    if is_sample and options.split_date is None and not has_test_files:
        options = replace(options, split_date=SPLIT_DATE)
    is_of_format_1 = config.begun_in_format == 1
    data = read(options, notes, tokeniser=1 if is_of_format_1 else LATEST_TOKENISER)
    if has_test_files:
        training_rows = data
        test_rows = read_test_files(data, options, notes)
    else:
        split = hold_out(data, options, config.seed, notes)
        training_rows = data.rows(split.train)
        test_rows = data.rows(split.test)
    _warn_of_leaks(training_rows, notes)

    may_compress = not is_of_format_1
    encoder = Encoder.fit(training_rows.records, may_compress)
    recipe = _recipe(config, encoder)
    training = TrainingSet(
        training_rows, encoder, config.costs, recipe.threat, config.seed, may_compress
    )
    final = training
    if not (is_sample or has_test_files):
        final = replace(training, data=data, encoder=Encoder.fit(data.records, may_compress))
    _check(recipe, final, objective)
    for warning in recipe.threat.warnings(final.encoder):
        notes.say(warning)

    if config.tune == AUTO:
        wants_tuning = recipe.learner.is_tuned_by_default and bool(recipe.ladders())
    else:
        wants_tuning = config.tune
    return Prepared(
        training=training,
        test=test_rows,
        final=final,
        recipe=recipe,
        objective=objective,
        wants_tuning=wants_tuning,
        digest=checksum([data.digest(), config.fixed_settings()]),
    )


def _recipe(config: Config, encoder: Encoder) -> Recipe:
    learner = parse_learner(config.learner)
    if config.begun_in_format == 1 and isinstance(learner, LinearSpec):
        arguments = {key: value for key, value in config.learner.items() if key != "_target_"}
        learner = FlooredLinearSpec.from_config(arguments)
    adversary = _adversary_config(config, encoder, learner)
    threat = parse_threat(adversary, encoder, learner.can_face_added_words)
    game = _implied_game(config, threat)
    return Recipe(
        learner=learner.against(threat),
        threat=threat,
        game=OPEN_GAMES[0] if game is None else game,
        open_games=OPEN_GAMES if game is None else (),
        options=SolverOptions(
            solver=config.solver,
            tol=config.tol,
            max_steps=config.max_steps,
            handover=config.handover,
        ),
        seed=config.seed,
    )


def _adversary_config(config: Config, encoder: Encoder, learner: LearnerSpec) -> dict[str, Any]:
    """Return the config's `adversary`, with what `auto` means for this run's words."""
    adversary = config.adversary
    is_automatic = adversary.get("words") == AUTO and "_target_" not in adversary
    if is_automatic and learner.can_face_added_words and encoder.has_word_presence:
        if config.begun_in_format == 1:  # there `auto` left the columns beside text alone
            return adversary | {"words": "insert"}
        if not (encoder.column_features or _asks_for_a_priced_game(config)):
            adversary = adversary | {"_target_": BUDGET_TARGET}
    if adversary.get("_target_") == BUDGET_TARGET and adversary.get("add") is None:
        return adversary | {"add": config.tuning.budgets}
    return adversary


def _asks_for_a_priced_game(config: Config) -> bool:
    adversary = config.adversary
    if adversary.get("reg", AUTO) != AUTO or adversary.get("loss") or "explicit" in adversary:
        return True
    return config.game not in (AUTO, MINIMAX) or config.solver not in (AUTO, BudgetNewton.name)


def _implied_game(config: Config, threat: ThreatModel) -> str | None:
    """Return the game that the user has named, or that their loss or their solver belongs to."""
    if threat.game is not None:
        if config.game not in (AUTO, threat.game):
            raise InputError(f"the {threat.kind} adversary plays only the {threat.game} game")
        return threat.game
    if config.game != AUTO:
        return config.game
    if threat.loss is not None:
        return str(MINIMAX if isinstance(threat.loss, Antagonistic) else NASH)
    kinds = {solver.kind for solver in SOLVERS if solver.name == config.solver}
    if len(kinds) == 1 and None not in kinds:
        return str(kinds.pop())
    return None


def _check(recipe: Recipe, final: TrainingSet, objective: Objective) -> None:
    """Set up the attack and the solve once, which refuses whatever is wrong with their settings."""
    attacks = final.problem.attacks
    attacks.budgets(attacks.assumed, objective.budgets)
    trial_game = recipe.build(final.problem)
    Run(trial_game, **vars(recipe.options))  # its constructor checks the solver's options


def _warn_of_leaks(rows: Dataset, notes: Notes) -> None:
    leaking = leaking_columns(rows)
    late_filled = [name for name in late_filled_columns(rows) if name not in leaking]
    remedy = "If a column will not be known in production, list it in data.drop"
    if leaking:
        notes.say(f"Warning: {quoted_names(leaking)} gives the label away by itself. {remedy}")
    if late_filled:
        notes.say(
            f"Warning: whether {quoted_names(late_filled)} is filled in follows the label, as if "
            f"that were done once the class is known. {remedy}"
        )
