"""Averaged statistics in the forms that theory predicts. Each broadcasts along other dimensions."""

import numpy as np
import xarray as xr

from ._averaging import Array

# Bogucki, Domaradzki and Yeung (1997).
KRAICHNAN_CONSTANT = 5.3
# In k η_B. By Kraichnan's form, 89% of the dissipation lies in this range.
FIT_RANGE = (0.1, 1.0)


def kraichnan(k_eta_b: Array, constant: float | Array) -> Array:
    """k E_θ / (χ τ_η)."""
    x = np.sqrt(6 * constant) * k_eta_b
    return np.asarray(constant * (1 + x) * np.exp(-x))


def fit_kraichnan(k_eta_b: Array, compensated: Array) -> Array:
    """The constant that fits the dissipation spectrum k² E_θ best, along the last axis.

    By Gauss-Newton steps in its logarithm; NaN where they do not settle.
    """
    constant = np.ones_like(compensated[..., :1])
    with np.errstate(all="ignore"):
        for _ in range(200):
            x = np.sqrt(6 * constant) * k_eta_b
            model = kraichnan(k_eta_b, constant)
            slope = k_eta_b * model * (1 - x**2 / (2 + 2 * x))
            misfit = k_eta_b * (compensated - model)
            step = (slope * misfit).sum(-1, keepdims=True) / (slope**2).sum(-1, keepdims=True)
            constant = constant * np.exp(np.clip(step / 2, -0.5, 0.5))
    return np.where(abs(step) < 1e-9, constant, np.nan)[..., 0]


def logarithmic_slope(second_moment: xr.DataArray) -> xr.DataArray:
    """d ln<δθ²> / d ln r, at separations that begin with one spacing h and grow geometrically.

    ln(<δθ²> / r²) is smooth and even in s = asinh(r / 2h), in which the separations are nearly
    equally spaced. So five-point differences can be centred even at r = h.
    """
    r = second_moment["separation"].to_numpy()
    s = np.arcsinh(r / (2 * r[0]))
    nodes = np.concatenate([-s[::-1], s])
    owners = np.concatenate([np.arange(len(r))[::-1], np.arange(len(r))])
    matrix = np.zeros((len(r), len(r)))
    for row, centre in enumerate(s):
        near = np.argsort(abs(nodes - centre))[:5]
        weights = np.linalg.inv(np.vander(nodes[near] - centre, increasing=True))[1]
        np.add.at(matrix[row], owners[near], weights * np.tanh(centre))  # ds / d ln r = tanh s
    with np.errstate(divide="ignore", invalid="ignore"):
        smooth = xr.DataArray(np.log(second_moment / second_moment["separation"] ** 2))
        return 2 + _transform(smooth, matrix, r)


def at_separations(values: xr.DataArray, wanted: Array) -> xr.DataArray:
    """Interpolates linearly in ln r."""
    known = np.log(values["separation"].to_numpy())
    columns = [np.interp(np.log(wanted), known, unit) for unit in np.eye(len(known))]
    return _transform(values, np.transpose(columns), wanted)


def _transform(values: xr.DataArray, matrix: Array, separations: Array) -> xr.DataArray:
    values = values.transpose(..., "separation")
    coordinates = {**values.drop_vars("separation").coords, "separation": separations}
    return xr.DataArray(values.to_numpy() @ matrix.T, coordinates, values.dims)
