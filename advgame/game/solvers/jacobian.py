"""The Jacobian of F(w) = ∇θ+(w, a(w)). docs/reference/solvers.md derives it.

With p = −ℓ+′, h = ℓ+″, k = κ L″ and ȧ = da/dt:

    J = λ+ + stiffness + Σ c+ (h (x + a) − p k ȧ) (x + a + t ȧ)ᵀ / (1 + k × drop rate)
"""

import torch
from torch import Tensor
from torch.nn import functional

from advgame.game.linalg.system import Gram, NewtonSystem, significant_rows
from advgame.game.players.batch import Batch
from advgame.game.players.exact.linear import LinearOracle
from advgame.game.players.exact.path import Blend
from advgame.game.solvers.profile import Profile

# The antagonist's 1 + k × drop rate reaches 0 where a local maximum is about to vanish.
MIN_DENOMINATOR = 1e-3


def jacobian(
    learner: LinearOracle, fixed: Batch, profile: Profile, hold_t: bool = False
) -> NewtonSystem:
    """Linearise F at `profile`. With `hold_t` no row's t moves, and J is positive definite."""
    moved = profile.moved
    slope, curvature = profile.loss.derivatives(profile.problem.margins(profile.move))
    weighted_slope = moved.learner_costs * slope
    diagonal = _diagonal(profile, weighted_slope, learner.reg + profile.extra_reg)
    moved_term = _moved_term(learner, profile, slope, curvature, hold_t)
    couplings = [
        Gram(learner.with_constant(operator, torch.zeros_like(slope)), factors)
        for operator, factors in profile.move.couplings(weighted_slope)
    ]
    fixed_term = learner.hessian_term(fixed, profile.cost.curvatures[0])
    return NewtonSystem(diagonal, [fixed_term, moved_term, *couplings], moved.reduce)


def _moved_term(
    learner: LinearOracle, profile: Profile, p: Tensor, h: Tensor, hold_t: bool
) -> Gram:
    """Return the sum over the moved rows, less those that hardly count.

    `p` is each row's slope −ℓ+′, `h` its curvature ℓ+″, and k is dt / d margin.
    """
    move = profile.move
    if hold_t:
        k = torch.zeros_like(p)
        right = Blend(beta=torch.zeros_like(p))
    else:
        _, k = profile.problem.stationary_t(profile.problem.margins(move))
        right = Blend(beta=move.t)
    weights = profile.moved.learner_costs / (1 + k * move.drop_rate).clamp(min=MIN_DENOMINATOR)
    norms = move.squared_norms + 1  # with the constant feature
    traces = weights * (h * norms + p * k.abs() * (move.drop_rate * norms).sqrt())
    rows = significant_rows(traces, learner.reg)

    # For the antagonist p k = −h t, so the left factor is h times the right one.
    is_symmetric = profile.problem.antagonistic or hold_t
    blends = [right] if is_symmetric else [right, Blend(alpha=h, beta=-p * k)]
    factors = move.blended(blends, rows)
    if rows is not None:
        weights = weights[rows]
        h = h[rows]
    right_factor = learner.with_constant(factors[0], torch.ones_like(weights))
    if is_symmetric:
        return Gram(right_factor, weights * h)
    return Gram(right_factor, weights, learner.with_constant(factors[1], h))


def _diagonal(profile: Profile, weighted_slope: Tensor, reg: float) -> Tensor:
    """Return λ+ plus the adversary's stiffness, with a guard against overshooting w = 0.

    Against a cheap adversary a(w) is nearly a sign function, which looks flat until w crosses
    zero. Where F pushes a weight towards zero, the secant slope F/w stops the step there, as far
    as the stopped entries could push back. The guard vanishes with F.
    """
    reduce = profile.moved.reduce
    move = profile.move
    stiffness = reduce(move.stiffness(weighted_slope))
    of_stopped = (reduce(move.secant_stiffness(weighted_slope)) - stiffness).clamp_(min=0)
    # Beyond zero a stopped entry swings to its other bound, which is about twice as far.
    push_back = 2 * of_stopped + reduce(move.stiffness_beyond_zero(weighted_slope))
    secant_slope = (profile.gradient / profile.position)[:-1].nan_to_num_().clamp_(min=0)
    guard = secant_slope.minimum(push_back)
    return functional.pad(stiffness + guard, (0, 1)) + reg  # the bias meets no adversary
