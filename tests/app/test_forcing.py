"""Bands, linear forcing and drag on the flow, and the random source of a scalar."""

import numpy as np
import pytest
from physics import coordinates, deck, rate, solve, wavevectors
from program import on_request, refusal, run, series

SCHEMES = ["runge-kutta", "semi-lagrangian", "spectral"]
# Each of these waves alone solves the equations, and together they are too weak to interact.
WAVES = {"kind": "formula", "u": "1e-8*(1 + sin(z) + sin(y) + sin(2*y) + sin(3*y))"}


def flow_deck(viscosity: float = 0, initial: dict = WAVES, **keys: object) -> str:
    flow = {"viscosity": viscosity, "initial": initial} | keys
    return deck(grid={"points": [8, 12, 10]}, flow=flow, time={"end": 1, "dt": 0.05})


def growth_of_waves(u: np.ndarray) -> list[float]:
    """Of the mean, the shear mode, and the three waves along y."""
    modes = np.abs(np.fft.fftn(u)) / u.size * 1e8
    return [modes[0, 0, 0], 2 * modes[1, 0, 0], *(2 * modes[0, 1:4, 0])]


@pytest.mark.parametrize("ranks", [on_request(1), 3])
def test_linear_forcing_and_drag_act_on_their_modes_alone(ranks: int) -> None:
    band = {"min_wavenumber": 1, "max_wavenumber": 2, "shear_modes": False}
    for keys, exponents in [
        ({"forcing": {"kind": "linear", "rate": 0.5}}, [0, 0.5, 0.5, 0.5, 0.5]),
        ({"forcing": {"kind": "linear", "rate": 0.5} | band}, [0, 0, 0.5, 0.5, 0]),
        ({"drag": {"rate": 0.5, "max_wavenumber": 2}}, [-0.5, -0.5, -0.5, -0.5, 0]),
        (
            {"drag": {"rate": 0.5, "max_wavenumber": 2, "shear_modes_only": True}},
            [-0.5, -0.5, 0, 0, 0],
        ),
    ]:
        fields = solve(flow_deck(**keys), ranks=ranks)
        assert growth_of_waves(fields["u"]) == pytest.approx(np.exp(exponents), rel=1e-7)
        rows = series()
        term = rows[f"energy_by_{next(iter(keys))}"][-1]
        assert term == pytest.approx(rows["energy"][-1] - rows["energy"][0], rel=1e-6)


def test_linear_forcing_stays_steady_for_hundreds_of_its_times() -> None:
    """Round-off between a mode and its conjugate would grow as exp((rate - nu k^2) t)."""
    forcing = {"kind": "linear", "rate": 0.5}
    text = flow_deck(0.08, {"kind": "random"}, forcing=forcing).replace("dt = 0.05", "cfl = 1.2")
    fields = solve(text, "time.end=120")
    rows = series()
    assert rows["energy"][-1] == pytest.approx(sum(np.mean(fields[c] ** 2) for c in "uvw") / 2)
    assert rows["injected_power"] == pytest.approx(rows["energy"])
    for axis, component in zip("xyz", "uvw", strict=True):
        assert rows[f"energy_{axis}"][-1] == pytest.approx(np.mean(fields[component] ** 2) / 2)


@pytest.mark.parametrize("kind", ["constant-power", "stochastic"])
def test_a_band_without_shear_modes_is_all_that_is_forced(kind: str) -> None:
    forcing = {
        "kind": kind,
        "power": 1e-16,
        "min_wavenumber": 2,
        "max_wavenumber": 2.5,
        "shear_modes": False,
    }
    forcing |= {"correlation_time": 0.1} if kind == "stochastic" else {}
    text = flow_deck(0, {"kind": "random", "energy": 1e-16}, forcing=forcing)
    before, after = solve(text, "time.end=0"), solve(text)
    change = sum(np.abs(np.fft.fftn(after[c] - before[c])) for c in "uvw")
    kx, ky, kz = wavevectors(change)
    k = np.sqrt(kx**2 + ky**2 + kz**2)
    assert np.array_equal(change > 1e-4 * change.max(), (k >= 2) & (k <= 2.5) & (kx**2 + ky**2 > 0))


def test_an_empty_band_is_refused() -> None:
    linear = {"kind": "linear", "rate": 1, "min_wavenumber": 1.1, "max_wavenumber": 1.2}
    assert "min_wavenumber: the band from 1.1 to 1.2 holds no mode" in refusal(
        flow_deck(forcing=linear)
    )
    assert "must be at most" in refusal(flow_deck(forcing=linear | {"max_wavenumber": 1}))
    assert "the drag" in refusal(flow_deck(drag={"rate": 100, "max_wavenumber": 1}))


@pytest.mark.parametrize(
    ("scheme", "correlation_time"),
    [
        *((scheme, 0.005) for scheme in SCHEMES),
        ("runge-kutta", 0.2),
        on_request("semi-lagrangian", 0.2),
        on_request("spectral", 0.2),
    ],
)
def test_a_forced_scalar_is_fed_as_asked_and_dissipates_it(
    scheme: str, correlation_time: float
) -> None:
    """In a fluid at rest the variance of each of the 80 modes is its injection over 2 kappa k^2."""
    forcing = {"kind": "stochastic", "injection": 0.2, "correlation_time": correlation_time}
    dye = {"schmidt": 1, "scheme": scheme, "forcing": forcing}
    flow = {"viscosity": 0.2, "initial": {"kind": "rest"}}
    fields = solve(
        deck(grid={"points": 8}, flow=flow, scalars={"dye": dye}, time={"end": 60, "dt": 0.05}),
        "output.series_every=3",
    )
    rows = series()
    assert rate(rows, "dye.variance_by_forcing", 5) == pytest.approx(0.2, rel=0.06)
    assert rate(rows, "dye.variance_by_diffusion", 5) == pytest.approx(-0.2, rel=0.06)
    assert abs(rows["dye.variance_residual"][-1]) < 0.01 * rows["dye.variance_by_forcing"][-1]
    # A source that forgets within a step puts in a quarter of the step's variance by its middle,
    # not half. So the rows may exceed the mean over time by a quarter of what a step dissipates.
    dissipated_in_a_step = 2 * 0.2 * 4.275 * 0.05  # the modes' mean k^2 is 4.275
    sampled = rows["dye.dissipation"][rows["time"] > 5].mean()
    assert sampled == pytest.approx(
        -rate(rows, "dye.variance_by_diffusion", 5), rel=dissipated_in_a_step / 4
    )
    modes = np.abs(np.fft.fftn(fields["dye"]))
    k2 = sum(k**2 for k in wavevectors(modes))
    assert np.array_equal(modes > 1e-6 * modes.max(), (k2 > 0) & (k2 <= 2.5**2))


@pytest.mark.parametrize("scheme", ["runge-kutta", "semi-lagrangian"])
def test_the_default_step_does_not_bias_the_rows_of_a_forced_scalar(scheme: str) -> None:
    forcing = {"kind": "stochastic", "injection": 0.2, "correlation_time": 0.05}
    dye = {"schmidt": 1, "scheme": scheme, "forcing": forcing}
    flow = {"viscosity": 0.1, "initial": {"kind": "rest"}}
    solve(deck(grid={"points": 8}, flow=flow, scalars={"dye": dye}, time={"end": 100}))
    rows = series()
    sampled = rows["dye.dissipation"][rows["time"] > 5].mean()
    assert sampled == pytest.approx(-rate(rows, "dye.variance_by_diffusion", 5), rel=0.01)
    assert sampled == pytest.approx(0.2, rel=0.06)


@pytest.mark.parametrize("scheme", SCHEMES[:2])
def test_a_wind_carries_the_fluid_past_a_forcing_that_remembers(scheme: str) -> None:
    """The forcing hardly changes, so it is the same under the spectral scheme."""
    text = """
        grid.points = [16, 12, 12]
        flow = { viscosity = 0.05, initial = { kind = "formula", u = "2" } }
        time.end = 2
        [scalars.c]
        schmidt = 16
        forcing = { kind = "stochastic", injection = 1, correlation_time = 1e8, max_wavenumber = 3 }
    """
    run(text, "scalars.c.scheme=spectral")
    expected = series()["c.variance"][-1]
    run(text, f"scalars.c.scheme={scheme}", "scalars.c.refine=1", "--overwrite")
    assert series()["c.variance"][-1] == pytest.approx(expected, rel=0.01)


def test_the_numbers_of_a_stratified_and_rotating_flow() -> None:
    heat = {
        "schmidt": 2,
        "mean_gradient": [0, 0, 3],
        "buoyancy": [0, 0, 0.75],
        "initial": {"kind": "sine"},
    }
    initial = {"kind": "formula", "u": "sin(z)", "w": "2*cos(x)"}
    flow = {"viscosity": 0.1, "initial": initial, "rotation": [0, 3, 4]}
    fields = solve(deck(grid={"points": 16}, flow=flow, scalars={"heat": heat}, time={"end": 0}))
    assert np.allclose(fields["w"], 2 * np.cos(coordinates(fields["w"])[0]))
    energy, dissipation, frequency = 1.25, 0.25, 1.5
    mixing = 0.05 * 0.5 * 0.75**2 / frequency**2
    expected = {
        "shear_mode_energy": 0.25,
        "froude": dissipation / (frequency * energy),
        "buoyancy_reynolds": dissipation / (0.1 * frequency**2),
        "rossby": dissipation / (10 * energy),
        "mixing_efficiency": mixing / (mixing + dissipation),
    }
    assert {name: series()[name][0] for name in expected} == pytest.approx(expected)


def test_a_frozen_shell_that_starts_empty_does_not_depend_on_round_off():
    def velocity(turns):
        u = f"sin(y + {turns}*2*pi)"
        initial = {"kind": "formula", "u": u, "v": "sin(z + 1)", "w": "0.5*sin(x + y)"}
        flow = {"viscosity": 0.1, "initial": initial, "forcing": {"kind": "frozen-shells"}}
        return solve(deck(grid={"points": 12}, flow=flow, time={"end": 0.5, "dt": 0.05}))["u"]

    assert np.abs(velocity(0) - velocity(3)).max() < 1e-12
