"""Initial fields, forces and sources that the deck gives as formulas."""

import itertools
import math
import random
import re

import numpy as np
import pytest
from physics import coordinates, deck, orders, solve
from program import OUT, batchelor, message, refusal, run_arguments, series

SCHEMES = ["runge-kutta", "semi-lagrangian", "spectral"]
REST = {"viscosity": 0, "initial": {"kind": "rest"}}


def formula(value: str) -> dict[str, str]:
    return {"kind": "formula", "value": value}


def at_rest(scalars: dict, points: object = 4, **time: float) -> str:
    scalars = {name: {"schmidt": 1} | keys for name, keys in scalars.items()}
    return deck(grid={"points": points}, flow=REST, scalars=scalars, time=time)


def random_formula(draw: random.Random, depth: int) -> str:
    """In the notation that Python shares with the deck, but for the sign of a power."""
    if depth == 0:
        return draw.choice(["x", "y", "z", "t", "pi", "amplitude", "1.5", "2e-1", "3"])
    a, b = random_formula(draw, depth - 1), random_formula(draw, draw.randrange(depth))
    a, b = draw.sample([a, b], 2)
    forms = [f"{a} + {b}", f"{a} - ({b})", f"({a})*({b})", f"({a})/(2 + cos({b}))", f"(-({a})^2)"]
    forms += [f"sin({a})^3", f"2^-tanh({a})", f"max({a}, {b})", f"min({a}, {b})", f"erf({a})"]
    forms += [f"atan2({a}, 1 + abs({b}))", f"sqrt(1 + exp(sin({a})))", f"log(2 + sin({a}))"]
    return draw.choice(forms)


DRAW = random.Random(1)
TEXTS = [random_formula(DRAW, 5) for _ in range(30)]
TEXTS += ["-x^2", "2^x^0.5", "x - y - z", "x/2/3*y", "x^3 - (x + y)^3", "mod(-x - 0.01, 2)"]
TEXTS += ["sinh(x) - cosh(y) + tan(z/9)", "step(y - 1.01) + sign(1.01 - z) + floor(x + 0.01)"]
TEXTS += ["asin(x/9) + acos(y/9) + atan(z) + log10(1 + x)"]
BRANCHES = dict.fromkeys(["step", "sign"], np.sign)
BRANCHES |= dict.fromkeys(["tanh", "erf"], lambda a: np.clip(a, -1, 1) / 1.6)
BRANCHES |= {"floor": np.floor, "mod": np.floor_divide}


@pytest.mark.filterwarnings("ignore:invalid value")  # at corners outside the box
@pytest.mark.parametrize("ranks", [1, 3])
def test_formulas_agree_with_numpy(ranks: int) -> None:
    """The formulas are not periodic, so each rides on a wave beside which its jumps are small."""
    length, points = (3, 4, 5), np.array([4, 6, 4])
    names = vars(np) | {"amplitude": -0.3, "t": 0.5, "max": np.maximum, "min": np.minimum}
    names |= {"atan2": np.arctan2, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan}
    names |= {"erf": np.vectorize(math.erf), "step": lambda a: 1.0 * (a >= 0)}

    def value(text, shape, shift=(0, 0, 0), functions=names):
        axes = zip(coordinates(np.empty(shape), length), shift, length, shape[::-1], strict=True)
        place = dict(zip("xyz", [x + cells * side / n for x, cells, side, n in axes], strict=True))
        return eval(text.replace("^", "**"), functions | place)

    def is_smooth(text, shape):
        """Whether each function keeps to one branch at all the corners of a cell."""
        branches = []

        def noting(name):
            def call(*arguments):
                branches[-1].append(BRANCHES[name](*arguments) + np.zeros(shape))
                return names[name](*arguments)

            return call

        for corner in itertools.product([-0.5, 0.5], repeat=3):
            branches.append([np.zeros(shape)])
            value(text, shape, corner, names | {name: noting(name) for name in BRANCHES})
        smooth = (np.ptp(branches, axis=0) < 0.999).all(axis=0)
        if len(branches[0]) > 1:  # a cell on a face has an image that an edge may cross
            smooth[0] = smooth[:, 0] = smooth[:, :, 0] = False
        return smooth

    texts = TEXTS if ranks == 1 else TEXTS[-12:]  # the ranks change only the places
    waves = [f"{200 * np.ptp(value(text, 4 * points)):.3g}*cos(2*pi*x/3)" for text in texts]
    scalars = {
        f"s{n}": {"schmidt": 1, "refine": 1 + n % 3, "start_time": 0.5}
        | {"initial": formula(f"{text} + {waves[n]}")}
        for n, text in enumerate(texts)
    }
    grid = {"points": points.tolist(), "length": length}
    text = deck(constants={"amplitude": -0.3}, grid=grid, flow=REST, time={"end": 0})
    fields = solve(text + "[scalars]\n" + deck(**scalars), ranks=ranks)
    for n, text in enumerate(texts):
        shape = fields[f"s{n}"].shape
        found = fields[f"s{n}"] - value(waves[n], shape)
        agrees = np.isclose(found, value(text, shape), rtol=1e-11, atol=1e-11)
        smooth = is_smooth(text, shape)
        assert smooth.any() and agrees[smooth].all(), text


@pytest.mark.parametrize("scheme", ["runge-kutta", "semi-lagrangian"])
def test_a_source_has_the_values_of_the_same_initial_field(scheme: str) -> None:
    texts = [text.replace("amplitude", "0.7") for text in TEXTS[-14:]]
    texts = [re.sub(r"\bt\b", "0.5", text) for text in texts]
    texts = [re.sub(r"\b[xyz]\b", r"abs(\g<0> - pi)", text) for text in texts]  # to be periodic
    scalars = {}
    for n, text in enumerate(texts):
        keys = {"refine": 5, "scheme": scheme, "precision": "single" if n % 4 == 0 else "double"}
        scalars |= {
            f"given{n}": keys | {"initial": formula(text)},
            f"copy{n}": keys | {"source": f"given{n}"},
        }
        scalars |= {f"fed{n}": keys | {"source": text}}
    text = deck(grid={"points": [4, 6, 4]}, flow=REST, time={"end": 1, "dt": 1}) + "[scalars]\n"
    fields = solve(text + deck(**{name: {"schmidt": 1} | keys for name, keys in scalars.items()}))
    for n, text in enumerate(texts):
        given = fields[f"given{n}"]
        tolerance = (1e-5 if n % 4 == 0 else 1e-12) * np.abs(given).max()
        assert np.abs(fields[f"fed{n}"] - given).max() <= tolerance, text
        assert np.abs(fields[f"copy{n}"] - given).max() <= tolerance, text


def test_laminar_kolmogorov_flow_grows_from_rest() -> None:
    flow = {
        "viscosity": 0.5,
        "initial": {"kind": "rest"},
        "body_force": ["2*sin(2*y)", "cos(y)", "0"],
    }
    fields = solve(deck(grid={"points": [4, 12, 4]}, flow=flow, time={"end": 8}))
    y = coordinates(fields["u"])[1]
    assert np.abs(fields["u"] - (1 - np.exp(-16)) * np.sin(2 * y)).max() < 1e-5
    assert np.abs(fields["v"]).max() < 1e-14  # the pressure balances that part of the force
    rows = series()
    assert rows["energy_by_body_force"][-1] == pytest.approx(7.5, rel=1e-3)
    assert abs(rows["energy_residual"][-1]) < 1e-3


@pytest.mark.parametrize(
    ("scheme", "refine", "order"),
    [("runge-kutta", 1, 4), ("semi-lagrangian", 2, 2), ("spectral", 1, 4)],
)
def test_a_manufactured_solution_converges_at_the_order_in_time(
    scheme: str, refine: int, order: int
) -> None:
    """u = cos(3t), v = sin(2t) sin x, and theta = sin(y + 2t), with a source that reads theta."""
    force = ["-3*sin(3*t)", "(2*cos(2*t) + nu*sin(2*t))*sin(x) + cos(3*t)*sin(2*t)*cos(x)", "0"]
    source = "(2 + sin(2*t)*sin(x))*cos(y + 2*t) + nu*sin(y + 2*t) + sin(y + 2*t)^3 - theta^3"
    dye = {
        "schmidt": 1,
        "scheme": scheme,
        "refine": refine,
        "source": source,
        "initial": formula("sin(y)"),
    }
    text = deck(
        constants={"nu": 0.002},
        grid={"points": [12, 12, 4] if scheme == "spectral" else [32, 32 // refine**2, 4]},
        flow={"viscosity": 0.002, "initial": {"kind": "formula", "u": 1}, "body_force": force},
        scalars={"dye": dye},
        time={"end": 0.8},
    )
    of_flow, dye_errors = [], []
    for dt in (0.08, 0.04, 0.02):
        # The tolerance leaves long steps only the error of splitting the source from the passes.
        fields = solve(text, f"time.dt={dt}", "time.tolerance=1e-6")
        of_flow.append(
            np.abs(fields["v"] - np.sin(1.6) * np.sin(coordinates(fields["v"])[0])).max()
        )
        dye_errors.append(fields["dye"] - np.sin(coordinates(fields["dye"])[1] + 1.6))
    if scheme == "semi-lagrangian":
        # The velocity's spline loses (k h)^4 / 720 of v at any step, and that is most of the last
        # error. The differences between the runs are free of it.
        assert np.abs(dye_errors[-1]).max() < (2 * np.pi / 32) ** 4 / 720
        dye_errors = np.diff(dye_errors, axis=0)
    of_dye = [np.abs(error).max() for error in dye_errors]
    assert orders(of_flow) == pytest.approx(4, abs=0.3)
    assert orders(of_dye) == pytest.approx(order, abs=0.3)
    rows = series()
    assert abs(rows["dye.variance_residual"][-1]) < 0.02 * abs(rows["dye.variance_by_source"][-1])


@pytest.mark.parametrize("scheme", SCHEMES)
def test_sources_that_read_each_other_make_any_reaction(scheme: str) -> None:
    """An oscillator, in a fluid at rest, so that only the sources limit the adaptive step."""
    a = {"scheme": scheme, "source": "3*b", "initial": formula("1 + sin(x)")}
    fields = solve(at_rest({"a": a, "b": {"scheme": scheme, "source": "-3*a"}}, end=2))
    start = 1 + np.sin(coordinates(fields["a"])[0])
    assert np.abs(fields["a"] - start * np.cos(6)).max() < 0.02
    assert np.abs(fields["b"] + start * np.sin(6)).max() < 0.02
    rows = series()
    assert rows["a.mean_by_source"][-1] == pytest.approx(rows["a.mean"][-1] - 1, abs=1e-12)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_an_adaptive_step_does_not_miss_what_a_formula_does(scheme: str) -> None:
    sources = {"pulse": "exp(-((t - 3)/0.1)^2)", "wave": "sin(5*t)", "cube": "1 - theta^3"}
    expected = {"pulse": 0.1 * np.sqrt(np.pi), "wave": (1 - np.cos(30)) / 5, "cube": 1}
    for name, source in sources.items():
        fields = solve(at_rest({name: {"scheme": scheme, "source": source}}, end=6))
        assert fields[name] == pytest.approx(expected[name], rel=5e-3)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_source_that_begins_late_in_a_quiet_fluid_is_followed(scheme: str) -> None:
    dye = {"scheme": scheme, "source": "1 - theta^2", "start_time": 2}
    assert solve(at_rest({"dye": dye}, end=5))["dye"] == pytest.approx(np.tanh(3), rel=5e-3)


def test_a_source_that_is_added_to_an_earlier_run_is_followed() -> None:
    solve(at_rest({"dye": {}}, end=1))
    earlier = max(OUT.rename("earlier").glob("checkpoints/*.h5"))
    arguments = run_arguments(at_rest({"dye": {"source": "1 - theta^2"}}, end=4))
    assert batchelor(*arguments, "--from", str(earlier)).returncode == 0
    assert series()["dye.mean"][-1] == pytest.approx(np.tanh(3), rel=5e-3)


def test_steady_heating_sets_a_fluid_at_rest_going_as_short_steps_do() -> None:
    heat = {
        "schmidt": 1,
        "scheme": "spectral",
        "buoyancy": [0, 0, 1],
        "source": "sin(x) + cos(x + z)",
    }
    energies = []
    for step in ({}, {"dt": 0.02}):
        flow = REST | {"viscosity": 0.3}
        solve(deck(grid={"points": 8}, flow=flow, scalars={"heat": heat}, time={"end": 3} | step))
        energies.append(series()["energy"][-1])
    assert energies[0] == pytest.approx(energies[1], rel=0.02)


def test_a_quiet_fluid_does_not_leap_past_a_start() -> None:
    heat = {"schmidt": 1, "scheme": "spectral", "start_time": 1, "initial": {"kind": "sine"}}
    drops = {"count": 1, "response_time": 0.1, "gravity": [0, 0, -1], "start_time": 2}
    flow = REST | {"viscosity": 0.1}
    text = deck(
        grid={"points": 8},
        flow=flow,
        scalars={"heat": heat},
        particles={"drops": drops},
        time={"end": 5},
    )
    solve(text, "output.series_every=1", "output.tracer_interval=1")
    rows = series()
    assert rows["time"][1:3] == pytest.approx([1, 2])
    assert rows["heat.variance"][-1] == pytest.approx(0.5 * np.exp(-0.8))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("2*sqr(x)", "at character 3 of .*unknown name `sqr`; the nearest valid one is `sqrt`"),
        ("x + thetta", "at character 5 of .*`thetta`; the nearest valid one is `theta`"),
        ("2 x", "at character 3 of .*syntax error"),
        ("1 +* 2", "at character 4 of .*syntax error"),
        ("(x + 1", "at character 7 of .*not closed"),
        ("x +", "ends too soon"),
        ("x**2", r"at character 2 of .*with \^"),
        ("min(x)", "`min` has the wrong number of arguments"),
        ("1,5", "a comma"),
        ("x; system(`ls`)", "at character 2 of .*no part of a formula"),
        ("(" * 33 + "x" + ")" * 33, "at most 32 deep"),
        ("+".join("x" * 202), "at most 200 operations"),
        ("x" + " " * 2000, "at most 2000 characters"),
        ("fine", "different grids"),
    ],
)
def test_a_bad_formula_is_a_deck_error(source: str, cause: str) -> None:
    text = refusal(at_rest({"dye": {"source": source, "refine": 1}, "fine": {"refine": 2}}, end=1))
    assert re.search(r"case\.toml:3: scalars\.dye\.source: .*" + cause, text)


def test_names_that_a_formula_cannot_have_are_refused() -> None:
    text = at_rest({"dye": {}}, end=1)
    assert "constants.pi: " in refusal(text, "constants.pi=3")
    assert "a constant has this name" in refusal(text, "constants.dye=3")
    assert "unknown name `theta`" in refusal(text, 'flow.body_force=["theta", "0", "0"]')
    for name in ("t", "theta"):
        both = at_rest({name: {}, "salt": {"source": f"{name} - salt"}}, end=1)
        assert f"`{name}` has its own meaning in a formula" in refusal(both)
    assert "three formulas" in refusal(text, 'flow.body_force=["x"]')


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_value_that_is_not_finite_names_the_formula_and_the_point(ranks: int) -> None:
    pole = "1/((x - pi)^2 + y^2 + (z - 1.5*pi)^2)"
    where = f'"{pole}" is not finite at x = 3.14159, y = 0, z = 4.71239 and t = 0'
    text = at_rest({"dye": {"initial": formula(pole)}}, end=1)
    assert f"scalars.dye.initial.value: {where}" in refusal(text, ranks=ranks)
    text = at_rest({"dye": {}}, end=1, dt=0.1)
    assert f"flow.body_force: {where}" in refusal(
        text, f'flow.body_force=["0", "{pole}", "0"]', ranks=ranks
    )
    late = ['flow.body_force=["sqrt(0.42 - t)", "0", "0"]']
    fed = [['scalars.dye.source="sqrt(0.42 - t)"', f"scalars.dye.scheme={s}"] for s in SCHEMES]
    for flags in [late, *fed]:
        result = batchelor(*run_arguments(text, "--overwrite", *flags), ranks=ranks)
        key = flags[0].split("=")[0]
        assert result.returncode == 1
        assert re.search(
            key + r': "sqrt\(0.42 - t\)" is not finite at .* t = 0\.4', message(result)
        )
