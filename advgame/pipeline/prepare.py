"""Stage 1: from the config to the rows, their split and the recipe."""

from dataclasses import dataclass, replace

from advgame.data.costs import STANDS_FOR
from advgame.data.dataset import LATEST_TOKENISER, Dataset
from advgame.data.dealing import Readers
from advgame.data.encoder import Encoder
from advgame.data.held_out_files import read_test_files
from advgame.data.leaks import late_filled_columns, leaking_columns
from advgame.data.options import Notes
from advgame.data.read import read
from advgame.data.sample import SPLIT_DATE
from advgame.data.split import hold_out, sampled
from advgame.data.tables.columns import quoted_names
from advgame.data.tables.numbers import is_number
from advgame.errors import InputError
from advgame.evaluation.objective import Objective
from advgame.evaluation.problem import Scaling, TrainingSet
from advgame.files import checksum
from advgame.pipeline.choose import attack_budgets, choose_recipe
from advgame.pipeline.given import Given
from advgame.pipeline.minibatch_recipe import MinibatchRecipe
from advgame.pipeline.recipe import Recipe, TreeRecipe
from advgame.player_spec import AUTO
from advgame.team import Team
from advgame.training.processes import Processes
from advgame.training.schema import Config


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """What a run knows before it has trained anything.

    Attributes:
        training: The rows without the `test` rows, for the model that is tested.
        sample: Those rows in one process, or some of them if they are many. Tuning uses these.
        final: The rows of the model that is saved: all of a user's `data.path`, unless it is
            trained on minibatches.
        recipe: With its open settings at their defaults.
        digest: A hash of the data and of the settings, to tell whether a run is still the same.
    """

    training: TrainingSet
    sample: TrainingSet
    test: Dataset
    final: TrainingSet
    recipe: Recipe
    objective: Objective
    wants_tuning: bool
    wants_baselines: bool
    digest: str

    @property
    def team(self) -> Team:
        return self.training.data.share.team

    @property
    def is_sampled(self) -> bool:
        return STANDS_FOR in self.sample.data.extras


def prepare(
    config: Config, notes: Notes, processes: Processes, given: Given, readers: Readers
) -> Prepared:
    """Read and split the data, and refuse any mistake that would otherwise show after tuning."""
    objective = Objective(
        config.tuning.objective, config.target_fpr, config.tuning.budgets, config.threshold
    )
    options = config.data
    is_sample = options.path is None and given.rows is None
    has_test_files = options.test_path is not None
    if is_sample and options.split_date is None and not has_test_files:
        options = replace(options, split_date=SPLIT_DATE)
    is_of_format_1 = config.begun_in_format == 1
    if given.rows is None:
        data = read(
            options, notes, tokeniser=1 if is_of_format_1 else LATEST_TOKENISER, readers=readers
        )
    else:
        data = given.rows.read(options, notes)
    readers.workers.warm_up(Recipe.train)  # while this process splits the rows
    if has_test_files:
        training_rows = data
        test_rows = read_test_files(data, options, notes, readers)
    else:
        split = hold_out(data, options, config.seed, notes)
        training_rows = data.part(split.train)
        test_rows = data.part(split.test)
    if readers.team.size > 1:  # one rank writes the report
        test_rows = sampled(test_rows, config.tuning.rows_per_class, config.seed)
        if STANDS_FOR in test_rows.extras:
            notes.say(f"The filter is measured on a sample of those: {test_rows.describe()}")
    sample = sampled(training_rows, config.tuning.rows_per_class, config.seed)
    _warn_of_leaks(sample, notes)

    features = Encoder.fit(training_rows.records)
    with_players = given.with_players(config, features.n_features)
    recipe = choose_recipe(with_players, features, len(training_rows.whole_labels))
    processes.check_suits(uses_minibatches=isinstance(recipe, MinibatchRecipe))
    objective = replace(objective, budgets=attack_budgets(config, features))
    scaling = Scaling.FORMAT_1 if is_of_format_1 else Scaling.ROBUST
    if isinstance(recipe, TreeRecipe):
        scaling = Scaling.NONE
        if processes.count > 1:
            raise InputError("trees grow in one process: give trainer.devices=1, or learner=linear")
    training = TrainingSet(training_rows, config.costs, recipe.threat, config.seed, scaling)
    tuning_set = training if sample is training_rows else replace(training, data=sample)
    if isinstance(recipe, MinibatchRecipe):  # a second fit would be another network
        training = training.holding_out()
        tuning_set = training if sample is training_rows else tuning_set.holding_out()
        final = training
    else:
        final = training if is_sample or has_test_files else replace(training, data=data)
    _check(recipe, final, objective)
    for warning in recipe.threat.warnings(final.encoder):
        notes.say(warning)

    return Prepared(
        training=training,
        sample=tuning_set,
        test=test_rows,
        final=final,
        recipe=recipe,
        objective=objective,
        wants_tuning=recipe.is_tuned_by_default if config.tune == AUTO else config.tune,
        wants_baselines=config.baselines,
        digest=checksum([data.digest(), config.fixed_settings()]),
    )


def _check(recipe: Recipe, final: TrainingSet, objective: Objective) -> None:
    """Set up the attack and the solve once, which refuses whatever is wrong with their settings."""
    numeric_gaps = [gap for gap in final.data.schema.gaps if is_number(gap)]
    if numeric_gaps and not all(move.may_blank for move in final.encoder.moves.values()):
        raise InputError(
            f"data.gaps has the number {numeric_gaps[0]}, so a change of a value can leave a gap: "
            "take blank: false out of the rules"
        )
    attacks = final.problem.attacks
    attacks.budgets(attacks.assumed, objective.budgets)
    recipe.check(final.problem)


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
