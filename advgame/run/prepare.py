"""The first stage of a run: from the config to the rows, their split and the method."""

from dataclasses import dataclass, replace
from typing import Any

from advgame.data.classes import plain
from advgame.data.costs import STANDS_FOR
from advgame.data.dataset import Dataset
from advgame.data.encoder import Encoder
from advgame.data.held_out_files import read_test_files
from advgame.data.leaks import late_filled_columns, leaking_columns
from advgame.data.options import RunLog, listed
from advgame.data.privacy import shared_levels
from advgame.data.read import read
from advgame.data.sample import SPLIT_DATE
from advgame.data.secrets import identifiers
from advgame.data.sharding import Readers
from advgame.data.split import Split, hold_out, sampled
from advgame.data.tables.columns import quoted_names
from advgame.errors import InputError
from advgame.methods.game import GameMethod
from advgame.methods.player_spec import AUTO
from advgame.methods.problem import TrainingSet
from advgame.run.choose import attack_budgets, choose_method, choose_shares
from advgame.run.config import Config
from advgame.run.in_memory import InMemoryInputs
from advgame.run.objective import Objective
from advgame.run.shares import Shares
from advgame.system.files import checksum
from advgame.system.process_group import ProcessGroup
from advgame.training.processes import Processes


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """What a run knows before it has trained anything.

    Attributes:
        training: The rows without the `test` rows, for the model that is tested.
        sample: Those rows in one process, or some of them if they are many. Tuning uses these.
        final: The rows of the model that is saved: all of a user's `data.path`, unless it is
            trained on minibatches.
        method, shares: With their open settings at their defaults.
        digest: A hash of the data, the settings and any actions, to tell whether a run is the same.
    """

    training: TrainingSet
    sample: TrainingSet
    test: Dataset
    final: TrainingSet
    method: GameMethod
    shares: Shares
    objective: Objective
    wants_tuning: bool
    baselines: bool | str
    digest: str

    @property
    def ranks(self) -> ProcessGroup:
        return self.training.data.shard.ranks

    @property
    def is_sampled(self) -> bool:
        return STANDS_FOR in self.sample.data.extras


def prepare(
    config: Config,
    identity: dict[str, Any],
    log: RunLog,
    processes: Processes,
    given: InMemoryInputs,
    readers: Readers,
) -> Prepared:
    """Read and split the data, and refuse any mistake that would otherwise show after tuning.

    `identity` has the run's fixed settings.
    """
    objective = Objective(
        config.tuning.objective, config.target_fpr, config.tuning.budgets, config.threshold
    )
    if given.rows is None:
        data = read(config.data, log, preprocessing=config.preprocessing, readers=readers)
    else:
        data = given.rows.read(config.data, log, preprocessing=config.preprocessing)
    is_shipped_sample = config.data.path is None and given.rows is None
    training_rows, test_rows, split = _split(data, config, is_shipped_sample, log, readers)
    sample_rows = sampled(training_rows, config.tuning.rows_per_class, config.seed)
    _warn_of_leaks(sample_rows, log)

    named = set(map(plain, listed(config.data.categorical)))
    listed_columns = frozenset(name for name in data.schema.categories if plain(name) in named)
    if config.preprocessing.drops_secrets:
        _warn_of_identifiers(data, listed_columns, log)
    features = Encoder.fit(training_rows.records, config.preprocessing, listed_columns)
    with_players = given.with_players(config, features.n_features)
    method = choose_method(with_players, features, len(training_rows.whole_labels))
    processes.check_suits(method.uses_minibatches)
    if processes.count > 1 and not method.takes_several_ranks:
        raise InputError("trees grow in one process: give trainer.devices=1, or learner=linear")
    shares = choose_shares(with_players, method, features)
    objective = replace(
        objective,
        budgets=attack_budgets(config, features),
        both_classes=method.threat.adapts_both_classes,
    )

    training = TrainingSet(
        training_rows,
        config.costs,
        method.threat,
        config.seed,
        preprocessing=config.preprocessing,
        listed=listed_columns,
        is_scaled=method.needs_scaling,
        keeps_texts=shares.plain_share > 0,
    )
    final = training
    if not (method.uses_minibatches or is_shipped_sample or split is None):
        training, final = training.within(data, split)
    sample = training.with_sample(sample_rows)
    if method.uses_minibatches:  # a second fit would be another network
        final = training = training.holding_out()
        sample = training if sample_rows is training_rows else sample.holding_out()
    _check_attack(final, objective)
    method = method.checked(final.problem)
    threat = method.threat
    for warning in threat.warnings(final.encoder) + threat.doubts(final.encoder, final.data):
        log.say(warning)

    return Prepared(
        training=training,
        sample=sample,
        test=test_rows,
        final=final,
        method=method,
        shares=shares,
        objective=objective,
        wants_tuning=method.is_tuned_by_default if config.tune == AUTO else config.tune,
        baselines=config.baselines,
        digest=checksum([data.digest(), identity, *final.encoder.described_actions.values()]),
    )


def _split(
    data: Dataset, config: Config, is_shipped_sample: bool, log: RunLog, readers: Readers
) -> tuple[Dataset, Dataset, Split | None]:
    """Return the training rows, the test rows, and their places if both are in `data`."""
    options = config.data
    split = None
    if options.test_path is not None:
        training = data
        test = read_test_files(data, options, log, config.preprocessing, readers)
    else:
        if is_shipped_sample and options.split_date is None:
            options = replace(options, split_date=SPLIT_DATE)
        split = hold_out(data, options, config.seed, log)
        training, test = map(data.part, split)
    if readers.ranks.size > 1:  # one rank writes the report
        test = sampled(test, config.tuning.rows_per_class, config.seed)
        if STANDS_FOR in test.extras:
            log.say(f"The filter is measured on a sample of those: {test.describe()}")
    return training, test, split


def _check_attack(final: TrainingSet, objective: Objective) -> None:
    """Set up the attack once, which refuses whatever is wrong with its settings."""
    missing_numbers = final.encoder.missing_numbers
    if missing_numbers and not all(move.may_blank for move in final.encoder.moves.values()):
        raise InputError(
            f"data.gaps has the number {missing_numbers[0]:g}, so a change can make a value "
            "missing: take blank: false out of the rules"
        )
    attacks = final.problem.attacks
    attacks.budgets(attacks.assumed, objective.budgets)


def _warn_of_identifiers(data: Dataset, listed_columns: frozenset[str], log: RunLog) -> None:
    names = [
        name
        for name in data.schema.categories
        if name not in listed_columns and identifiers(name, shared_levels(data.records, name))
    ]
    if names:
        log.say(
            f"Warning: {quoted_names(names)} seems to hold card, account or phone numbers or "
            "addresses, and the model leaves those out. To keep them, list it in data.categorical"
        )


def _warn_of_leaks(rows: Dataset, log: RunLog) -> None:
    leaking = leaking_columns(rows)
    late_filled = [name for name in late_filled_columns(rows) if name not in leaking]
    remedy = "If a column will not be known in production, list it in data.drop"
    if leaking:
        log.say(f"Warning: {quoted_names(leaking)} gives the label away by itself. {remedy}")
    if late_filled:
        log.say(
            f"Warning: whether {quoted_names(late_filled)} is filled in follows the label, as if "
            f"that were done once the class is known. {remedy}"
        )
