"""The table of a radiating gas, as other programs write it."""

import h5py
import numpy as np
import pytest
from program import checkpoint, refusal, run, run_arguments, series, succeed

DECK = """
grid.points = 8
flow = { viscosity = 0, initial.kind = "rest" }
scalars.heat = { schmidt = 1, scheme = "spectral", initial.kind = "sine" }
time.end = 1
"""
FROM_FILE = 'scalars.heat.radiation={ strength = 0.8, path = "gas.h5" }'
WEIGHTS, ABSORPTION = np.array([0.5, 0.3, 0.15, 0.05]), np.array([0.1, 1, 10, 100])


def write_gas(weights: np.ndarray, absorption: np.ndarray, shape: tuple[int, ...]) -> None:
    with h5py.File("gas.h5", "w") as file:
        file["weights"], file["absorption"] = weights.reshape(shape), absorption.reshape(shape)


def assert_damped_by(weights: np.ndarray, a: np.ndarray) -> None:
    rate = 0.8 * np.sum(weights * a * (1 - a * np.arctan(1 / a)))
    assert series()["heat.variance"][-1] == pytest.approx(np.exp(-2 * rate) / 2, rel=1e-9)


@pytest.mark.parametrize("shape", [(4, 1), (1, 4), (1, 4, 1), ()])
def test_a_row_or_a_column_is_a_list(shape: tuple[int, ...]) -> None:
    terms = slice(4 if shape else 1)
    write_gas(WEIGHTS[terms], ABSORPTION[terms], shape)
    run(DECK, FROM_FILE)
    assert_damped_by(WEIGHTS[terms], ABSORPTION[terms])


def test_a_matrix_is_refused_with_its_shape() -> None:
    write_gas(WEIGHTS, ABSORPTION, (2, 2))
    assert "has the shape (2, 2)" in refusal(DECK, FROM_FILE)


def test_weights_may_not_exceed_the_whole() -> None:
    listed = "strength = 0.8, weights = [0.6, 0.4, 0.6, 0.4], absorption = [0.1, 1, 10, 100]"
    cause = "scalars.heat.radiation: the weights add up to 2,"
    assert cause in refusal(DECK, f"scalars.heat.radiation={{ {listed} }}")
    write_gas(2 * WEIGHTS, ABSORPTION, (4,))
    assert cause in refusal(DECK, FROM_FILE)


@pytest.mark.parametrize("weights", [[0.3, 0.2], [0.334, 0.334, 0.334], [2.5]])
def test_a_window_rounded_shares_and_a_single_term_are_accepted(weights: list[float]) -> None:
    write_gas(np.array(weights), ABSORPTION[: len(weights)], (-1,))
    run(DECK, FROM_FILE)
    assert_damped_by(np.array(weights), ABSORPTION[: len(weights)])


def test_a_run_that_began_with_such_weights_resumes_with_them() -> None:
    def gas(strength: float, weight: float) -> str:
        keys = f"strength = {strength}, weights = [{weight}, {weight}], absorption = [1, 10]"
        return f"scalars.heat.radiation={{ {keys} }}"

    run(DECK, gas(0.8, 0.25), "time.max_steps=0")
    with h5py.File(checkpoint(0), "r+") as file:  # as an earlier release could have written it
        text = file["restart"].attrs["deck"].decode().replace("0.25", "0.75")
        file["restart"].attrs["deck"] = np.bytes_(text.encode())
    assert "add up to 1.5" in succeed(*run_arguments(DECK, gas(0.8, 0.75))).stderr
    assert_damped_by(np.array([0.75, 0.75]), np.array([1, 10]))
