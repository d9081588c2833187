"""Sparse matrices, Krylov solvers and boxes, against NumPy and SciPy."""

import copy

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.optimize import minimize
from torch.nn import functional

from advgame.game.linalg.box import Box
from advgame.game.linalg.convert import as_matrix
from advgame.game.linalg.kernels import CompressedRows
from advgame.game.linalg.krylov import conjugate_gradients, gmres


def random_matrix(density, seed=0):
    """Return an array with some empty rows, the same as a sparse matrix, and the generator."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(30, 200)) * (rng.random((30, 200)) < density)
    x[[0, 7, 29]] = 0
    return x, as_matrix(sparse.csr_array(x)), rng


@pytest.mark.parametrize("density", [0.0, 0.02, 0.6])
def test_sparse_products_match_numpy(density):
    x, matrix, rng = random_matrix(density)
    v = rng.normal(size=200)
    u = rng.normal(size=30)
    rows = [29, 3, 3, 7]
    np.testing.assert_allclose(matrix.matvec(torch.tensor(v)), x @ v, atol=1e-12)
    np.testing.assert_allclose(matrix.rmatvec(torch.tensor(u)), u @ x, atol=1e-12)
    np.testing.assert_allclose(matrix.gram_diagonal(torch.tensor(u)), u @ x**2, atol=1e-12)
    np.testing.assert_array_equal(matrix.select(torch.tensor(rows))[0].export().toarray(), x[rows])
    np.testing.assert_array_equal(copy.deepcopy(matrix).export().toarray(), x)


def test_gradients_of_a_linear_layer_match_finite_differences():
    _, matrix, _ = random_matrix(0.02)
    values = matrix.values.clone().requires_grad_()
    weight = torch.randn(2, 200, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda v, w: functional.linear(matrix.like(v), w), (values, weight), fast_mode=True
    )


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_torch_sparse_tensors_are_accepted(layout):
    x, _, _ = random_matrix(0.1)
    matrix = as_matrix(torch.tensor(x).to_sparse(layout=layout))
    np.testing.assert_array_equal(matrix.export().toarray(), x)


@pytest.mark.parametrize(("solver", "skew"), [(conjugate_gradients, 0), (gmres, 0.3)])
@pytest.mark.parametrize("size", [20, 1100])
def test_krylov_solvers_match_a_direct_solve(solver, skew, size):
    noise = torch.randn(size, size, dtype=torch.float64) / size**0.5
    a = torch.eye(size) + 3 * noise @ noise.T + skew * (noise - noise.T)
    b = torch.randn(size, dtype=torch.float64)
    torch.testing.assert_close(solver(lambda v: a @ v, b, 1e-10, 500), torch.linalg.solve(a, b))


@pytest.mark.parametrize("seed", range(5))
def test_the_suboptimality_bound_is_exact_for_the_regulariser_alone(seed):
    rng = np.random.default_rng(seed)
    centre = 2 * rng.normal(size=6)
    u = rng.uniform(-1, 1, 6)

    def cost(v):
        return 1.5 * ((v - centre) ** 2).sum()

    least = minimize(cost, u, bounds=[(-1, 1)] * 6, tol=1e-14).fun
    box = Box(torch.tensor(-1.0), torch.tensor(1.0))
    bound = box.suboptimality(torch.tensor(u), torch.tensor(3 * (u - centre)), 3.0)
    assert bound == pytest.approx(cost(u) - least)


@pytest.mark.parametrize("takes_the_way_of_gpus", [False, True])
def test_compressed_rows_multiply_as_scipy_does(takes_the_way_of_gpus, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cpu", not takes_the_way_of_gpus, raising=False)
    rng = np.random.default_rng(0)
    x = sparse.random_array((40, 30), density=0.3, rng=rng).tocsr()
    u, v = rng.normal(size=40), rng.normal(size=30)
    rows = CompressedRows(*map(torch.tensor, (x.indptr, x.indices, x.data)), 30)
    np.testing.assert_allclose(rows.matvec(torch.tensor(v)), x @ v)
    np.testing.assert_allclose(as_matrix(x).rmatvec(torch.tensor(u)), u @ x)
    np.testing.assert_allclose(as_matrix(x).gram_diagonal(torch.tensor(u)), u @ (x * x))
