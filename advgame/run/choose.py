"""What the config's `auto` means for the data: which learner, attacker and game."""

from dataclasses import replace
from typing import Any

from advgame.data.encoder import Encoder
from advgame.errors import InputError
from advgame.game.losses import Antagonistic, Logistic
from advgame.game.minimax import MINIMAX
from advgame.game.nash import NASH
from advgame.game.solvers.budget.solver import BudgetNewton
from advgame.game.solvers.run import SOLVERS
from advgame.methods.equilibrium import EquilibriumMethod
from advgame.methods.game import GameMethod, SolverOptions
from advgame.methods.learners.registry import parse_learner
from advgame.methods.learners.spec import LearnerSpec
from advgame.methods.player_spec import AUTO, SearchSpace
from advgame.methods.threats.budget import BudgetThreat
from advgame.methods.threats.registry import BUDGET_TARGET, parse_threat
from advgame.methods.threats.rules import EVERY_COLUMN, RulesThreat
from advgame.methods.threats.table_budget import TableBudgetThreat, parse_budgets
from advgame.methods.threats.threat import ThreatModel
from advgame.methods.trees.method import TreeMethod
from advgame.methods.trees.spec import TreesSpec
from advgame.run.config import PRICED_WORDS, Config
from advgame.run.shares import PASSAGE_SHARE, PLAIN_SHARE, Shares
from advgame.system.constructor import instantiated

LINEAR_TARGET = "advgame.LinearLearner"
# What a fit that leaves no files takes over from the run's `trainer.*`.
SHARED_OPTIONS = ("gradient_clip_val", "gradient_clip_algorithm", "accumulate_grad_batches")
EARLIER_TREES = {"bins": 32, "additive": False}  # the defaults of a run of format 2
TABLE_PLAIN_SHARES = (0.0, 0.1, 0.2, PLAIN_SHARE, 0.5, 0.75)
PLAIN_SHARES = (0.1, 0.2, PLAIN_SHARE, 0.5)
OPEN_GAMES = ("nash", "minimax")  # what `game: auto` chooses from, with the default first


def choose_method(config: Config, encoder: Encoder, n_rows: int) -> GameMethod:
    """Return the method for data with these features, with its open settings at their defaults."""
    options = SolverOptions(
        solver=config.solver, tol=config.tol, max_steps=config.max_steps, handover=config.handover
    )
    if _wants_trees(config, encoder):
        return _tree_method(config, encoder, options)
    if config.adversary.get("actions") is not None:
        raise InputError("adversary.actions needs a table, and trees: give learner=trees")
    return _with_text_settings(_equilibrium_method(config, encoder, n_rows, options), config)


def choose_shares(config: Config, method: GameMethod, encoder: Encoder) -> Shares:
    """Return the members' shares. Unless told otherwise, only the default filter has a plain one.

    On a table the plain member or the text may add nothing, so there tuning may leave them out.
    """
    plain_share = config.plain_share
    has_trees = isinstance(method, TreeMethod)
    obstacle = _what_rules_out_a_plain_member(method, encoder)
    if plain_share is None:
        names_learner = "_target_" in config.learner or TreesSpec.own_keys & config.learner.keys()
        # A threshold of the user's is meant for the trees' own scores.
        is_default = (has_trees and config.threshold is None) or _is_text_filter(method)
        plain_share = AUTO if is_default and not names_learner else 0
    if obstacle is not None and plain_share not in (0, AUTO):
        raise InputError(f"{obstacle}: set plain_share=0")
    grids: SearchSpace = {}
    if has_trees and encoder.vocabulary:
        grids["passage_share"] = (0.0, PASSAGE_SHARE)
    defaults = _default_shares(method, encoder)
    if plain_share != AUTO or obstacle is not None:
        return replace(defaults, plain_share=0 if obstacle else plain_share, grids=grids)
    grids["plain_share"] = TABLE_PLAIN_SHARES if has_trees else PLAIN_SHARES
    return replace(defaults, grids=grids)


def _default_shares(method: GameMethod, encoder: Encoder) -> Shares:
    """An attacker whom the user has described weighs more than the one who stands in for none."""
    if encoder.vocabulary or not isinstance(method, TreeMethod):
        return Shares(PLAIN_SHARE)
    if method.threat.columns == EVERY_COLUMN:
        return Shares(0.75, clean_weight=0.9)
    return Shares(0.1, clean_weight=1 / 3)


def _what_rules_out_a_plain_member(method: GameMethod, encoder: Encoder) -> str | None:
    if method.threat.adapts_both_classes:
        return "legitimate rows adapt too, and they would attack a plain member"
    if not (encoder.vocabulary or isinstance(method, TreeMethod)):
        return "a plain member needs words, or trees beside it"
    return None


def _is_text_filter(method: GameMethod) -> bool:
    is_linear = isinstance(method, EquilibriumMethod) and method.learner.is_linear
    return is_linear and isinstance(method.threat, BudgetThreat)


def _with_text_settings(method: GameMethod, config: Config) -> GameMethod:
    """Set the power of the length and the scale of the attack, or leave them to tuning."""
    given = {name: getattr(config, name) for name in BudgetThreat.tunable}
    threat = method.threat
    if not isinstance(threat, BudgetThreat):
        return method
    open_fields = {name for name in given if given[name] == AUTO and _is_text_filter(method)}
    if not threat.has_default_sizes:  # the user has said how strong the attacker is
        open_fields.discard("attack_scale")
    fixed = {name: value for name, value in given.items() if value != AUTO}
    return replace(method, threat=replace(threat, open_fields=frozenset(open_fields), **fixed))


def attack_budgets(config: Config, encoder: Encoder) -> list[int] | None:
    """Return the sizes that tuning and the report use, unless they are the attack's own."""
    change = config.adversary.get("change")
    if change is None or encoder.vocabulary:
        return config.tuning.budgets
    return sorted({*parse_budgets(change), *(config.tuning.budgets or [])})


def _wants_trees(config: Config, encoder: Encoder) -> bool:
    learner = config.learner
    if "_target_" in learner:
        return False
    if TreesSpec.own_keys & learner.keys():
        return True
    settings = {key: value for key, value in learner.items() if key != "loss"}
    is_untouched = settings == {"reg": AUTO, "lower": None}
    is_logistic = type(instantiated(learner.get("loss")) or Logistic()) is Logistic
    is_table = bool(encoder.column_features)
    return is_table and is_untouched and is_logistic and _what_rules_out_trees(config) is None


def _what_rules_out_trees(config: Config) -> str | None:
    """Name a setting that belongs to a game with an equilibrium."""
    adversary = config.adversary
    target = adversary.get("_target_", BUDGET_TARGET)
    is_set = {
        "a priced adversary": target != BUDGET_TARGET or _prices_changes(adversary),
        "adversary.words": adversary.get("words", AUTO) != AUTO,
        "game": config.game != AUTO and (config.game != MINIMAX or "_target_" not in adversary),
        "solver": config.solver != AUTO,
        "tol": config.tol is not None,
        "data.adversary_cost": config.data.adversary_cost is not None,
        str(config.minibatch_setting): config.minibatch_setting is not None,
    }
    return next((name for name, holds in is_set.items() if holds), None)


def _tree_method(config: Config, encoder: Encoder, options: SolverOptions) -> TreeMethod:
    if not encoder.column_features:
        raise InputError("trees need a table with numbers or categories: choose learner=linear")
    setting = _what_rules_out_trees(
        replace(config, game=AUTO) if config.game == MINIMAX else config
    )
    if setting is not None:
        raise InputError(
            f"trees are boosted against adversary=budget, and {setting} is for a game with an "
            "equilibrium: leave it out, or choose learner=linear"
        )
    threat = _budget_threat(config, encoder)
    assert isinstance(threat, TableBudgetThreat)
    earlier = {} if config.preprocessing.suits_rare_classes else EARLIER_TREES
    return TreeMethod(
        learner=TreesSpec.from_config(earlier | config.learner).against(
            threat, threat.with_column_rules(encoder)
        ),
        threat=threat,
        game=str(MINIMAX),
        open_games=(),
        options=options,
        seed=config.seed,
    )


def _budget_threat(config: Config, encoder: Encoder) -> ThreatModel:
    adversary = config.adversary | {"_target_": BUDGET_TARGET}
    budgets_key = "add" if encoder.vocabulary else "change"
    if adversary.get(budgets_key) is None:
        adversary[budgets_key] = config.tuning.budgets
    adversary.pop("words", None)
    return parse_threat(adversary, encoder, can_add_words=True)


def _faces_a_search(config: Config, encoder: Encoder, learner: LearnerSpec) -> bool:
    """Whether the attacker is the budget one, whose edits are searched for."""
    if not (learner.is_network or config.minibatch_setting):
        return False
    adversary = config.adversary
    if "_target_" in adversary:
        return adversary["_target_"] == BUDGET_TARGET
    is_priced = _asks_for_a_priced_game(config) or config.data.adversary_cost is not None
    has_whole_edits = encoder.has_word_presence or bool(encoder.column_features)
    return (
        adversary.get("words") == AUTO and has_whole_edits and not is_priced and config.tol is None
    )


def _equilibrium_method(
    config: Config, encoder: Encoder, n_rows: int, options: SolverOptions
) -> GameMethod:
    learner = parse_learner({"_target_": LINEAR_TARGET} | config.learner)
    faces_a_search = _faces_a_search(config, encoder, learner)
    if faces_a_search:
        threat = _budget_threat(config, encoder)
        if threat.adapts_both_classes:
            raise InputError("on a table, adversary.both_classes needs learner=trees")
    else:
        adversary = _adversary_config(config, encoder, learner)
        threat = parse_threat(adversary, encoder, learner.is_linear)
        if isinstance(threat, RulesThreat) and _asks_for_budgets(config.adversary):
            _check_budgets_fit(threat, encoder)
    game = _implied_game(config, threat)
    common: dict[str, Any] = {
        "learner": learner.against(threat),
        "threat": threat,
        "game": OPEN_GAMES[0] if game is None else game,
        "open_games": OPEN_GAMES if game is None else (),
        "options": options,
        "seed": config.seed,
    }
    if config.minibatch_setting or (faces_a_search and config.batch_size == AUTO):
        shared = {key: config.trainer[key] for key in SHARED_OPTIONS if key in config.trainer}
        # `learn` need not wait for Lightning.
        from advgame.methods.minibatch import MinibatchMethod
        from advgame.run.batching import choose_batching

        batching = choose_batching(config, n_rows)
        return MinibatchMethod(**common, batching=batching, trainer_options=shared)
    return EquilibriumMethod(**common)


def _adversary_config(config: Config, encoder: Encoder, learner: LearnerSpec) -> dict[str, Any]:
    """Return the config's `adversary`, with what `auto` means for this run's words."""
    adversary = config.adversary
    if encoder.column_features and adversary.get("_target_", BUDGET_TARGET) == BUDGET_TARGET:
        adversary = _priced_stand_in(adversary)
    elif "change" in adversary and adversary.get("_target_", BUDGET_TARGET) != BUDGET_TARGET:
        raise InputError("adversary.change is a key of adversary=budget")
    can_add_words = learner.is_linear and encoder.has_word_presence
    if adversary.get("words") == PRICED_WORDS:
        return adversary | {"words": "insert" if can_add_words else AUTO}
    is_automatic = adversary.get("words") == AUTO and "_target_" not in adversary
    is_priced = encoder.column_features or _asks_for_a_priced_game(config)
    if is_automatic and can_add_words and not is_priced:
        adversary = adversary | {"_target_": BUDGET_TARGET}
    if adversary.get("_target_") == BUDGET_TARGET and adversary.get("add") is None:
        return adversary | {"add": config.tuning.budgets}
    return adversary


def _priced_stand_in(adversary: dict[str, Any]) -> dict[str, Any]:
    """The linear learner has no exact game against a budget of columns, and is measured by it."""
    for key in filter(adversary.get, ("both_classes", "add", "remove")):
        raise InputError(f"on a table, adversary.{key} needs learner=trees")
    budget_keys = ("_target_", "change", "both_classes", "add", "remove")
    rules = {key: value for key, value in adversary.items() if key not in budget_keys}
    return {"reg": AUTO, "words": AUTO} | rules


def _asks_for_budgets(adversary: dict[str, Any]) -> bool:
    return adversary.get("_target_") == BUDGET_TARGET or adversary.get("change") is not None


def _check_budgets_fit(threat: RulesThreat, encoder: Encoder) -> None:
    """Refuse what the stand-in's attack would measure otherwise than the budget attacker's."""
    if threat.prices or any(rule.price != 1 for rule in threat.columns.values()):
        raise InputError("a budget of columns with prices needs learner=trees")
    if encoder.vocabulary:
        raise InputError("a budget of columns beside text needs learner=trees")


def _prices_changes(adversary: dict[str, Any]) -> bool:
    return (
        adversary.get("reg", AUTO) != AUTO or bool(adversary.get("loss")) or "explicit" in adversary
    )


def _asks_for_a_priced_game(config: Config) -> bool:
    if _prices_changes(config.adversary):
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
