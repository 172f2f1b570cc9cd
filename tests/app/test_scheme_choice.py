"""The choice that scheme = "auto" makes, and what a run keeps of it."""

import json
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import (
    OUT,
    checkpoint,
    checkpoint_steps,
    refusal,
    run,
    run_arguments,
    series,
    succeed,
)

LONG, USUAL, SPECTRAL = "semi-lagrangian", "runge-kutta", "spectral"
FORCED = """
grid.points = 8
time.end = 1
[flow]
viscosity = 0.19
initial = { kind = "random", energy = 0.2, peak_wavenumber = 1.2 }
forcing = { kind = "constant-power", power = 0.1, max_wavenumber = 1.5 }
[scalars.dye]
schmidt = 16
refine = 4
mean_gradient = [0, 0, 1]
"""
GRADIENT = "mean_gradient = [0, 0, 1]"
RADIATION = "radiation = { strength = 1, weights = [1], absorption = [1] }"


def dye(keys: str) -> str:
    return f"scalars.dye={{ {keys} }}"


def schemes(*flags: str, options: tuple[str, ...] = ()) -> list[str]:
    Path("planned.toml").write_text(FORCED)
    overrides = [word for flag in flags for word in ["--set", flag]]
    plan = json.loads(succeed("check", "planned.toml", "--json", *overrides, *options).stdout)
    return list(plan["schemes"].values())


def saved_scheme(directory: Path = OUT) -> str:
    return tomllib.loads((directory / "deck.toml").read_text())["scalars"]["dye"]["scheme"]


@pytest.mark.parametrize(
    ("flag", "scheme"),
    [
        ("scalars.dye.scheme=auto", LONG),
        ("scalars.dye.buoyancy=[0, 0, 1]", LONG),
        ("time.cfl=1.2", LONG),
        ("flow.initial={ kind = 'abc' }", LONG),
        (dye("schmidt = 9, refine = 3"), LONG),
        (dye("schmidt = 700"), LONG),
        (dye("schmidt = 64, max_refine = 32"), LONG),
        (dye("schmidt = 16, refine = 2"), USUAL),
        (dye("schmidt = 4"), USUAL),
        (dye("schmidt = 2, max_refine = 8"), USUAL),
        (dye("schmidt = 0.01"), USUAL),
        (dye("schmidt = 0.1, refine = 4"), USUAL),
        (dye("schmidt = 1000, refine = 65"), USUAL),
        (dye("schmidt = 64, max_refine = 96"), USUAL),
        (dye("schmidt = 2000"), LONG),
        (dye("schmidt = 8000"), USUAL),
        (dye("schmidt = 64, refine_tolerance = 0.005"), USUAL),
        (dye("schmidt = 9, refine = 3, buoyancy = [0, 0, 1], source = '-0.1*theta'"), LONG),
        (dye("schmidt = 9, refine = 3, buoyancy = [0, 0, 1], source = '-20*theta'"), USUAL),
        (dye("schmidt = 9, refine = 3, buoyancy = [0, 0, 1], source = 'sin(x + 20*t)'"), USUAL),
        ("time.dt=0.001", USUAL),
        ("time.max_steps=10", USUAL),
        ("time.cfl=0.4", USUAL),
        ("time.tolerance=1e-5", USUAL),
        ("flow.viscosity=0", USUAL),
        ("flow.viscosity=0.1", USUAL),
        ("flow.initial.energy=1", USUAL),
        ("flow={ viscosity = 0.19, initial.kind = 'rest' }", USUAL),
        (dye(f"schmidt = 1, {RADIATION}"), SPECTRAL),
    ],
)
def test_the_choice_for_one_scalar(flag: str, scheme: str) -> None:
    assert schemes(flag) == [scheme]


def test_the_machine_and_the_ranks_have_no_say() -> None:
    Path("slow.json").write_text('{"trajectory_copies": 1e9, "double_pass_copies": 1e9}')
    assert schemes(options=("--ranks", "4", "--machine", "slow.json")) == [LONG]


@pytest.mark.parametrize(
    ("keys", "scheme"),
    [
        (f"schmidt = 4, refine = 2, {GRADIENT}", LONG),
        (f"schmidt = 0.05, {GRADIENT}", SPECTRAL),
        (f"schmidt = 0.5, {GRADIENT}", LONG),
        (f"schmidt = 0.5, {GRADIENT}, buoyancy = [0, 0, 0.1]", SPECTRAL),
        (f"schmidt = 0.05, {GRADIENT}, precision = 'single'", USUAL),
        ("schmidt = 0.05, refine = 1, initial.kind = 'slab', initial.edge = 1", USUAL),
    ],
)
def test_heat_beside_salt(keys: str, scheme: str) -> None:
    salt = dye("schmidt = 256, refine = 16")
    assert schemes(salt, f"scalars.heat={{ {keys} }}") == [LONG, scheme]


def test_joined_scalars_share_a_scheme() -> None:
    fed = 'scalars.fed={ schmidt = 1, source = "dye" }'
    assert schemes(fed) == [LONG, LONG]
    assert schemes(fed, f"scalars.fed.scheme={USUAL}") == [USUAL, USUAL]
    assert schemes(fed, f"scalars.dye.scheme={LONG}", "time.max_steps=1") == [LONG, LONG]
    many = [f'scalars.s{n}={{ schmidt = 16, source = "dye" }}' for n in range(32)]
    assert schemes(*many[:31]) == [LONG] * 32 and schemes(*many) == [USUAL] * 33


def test_the_default_is_as_accurate_in_far_fewer_steps() -> None:
    blob = "scalars.blob={ schmidt = 16, refine = 4, initial = { kind = 'blob', radius = 0.5 } }"
    flags = [blob, "time.end=3"]
    assert f'scheme     dye: {LONG}, by "auto"' in run(FORCED, *flags)
    assert f'scheme     dye: {LONG}, by "auto"' in succeed("check", "case.toml").stdout
    assert saved_scheme() == LONG
    found = series()
    log = run(
        FORCED, *flags, *(f"scalars.{s}.scheme={USUAL}" for s in ["dye", "blob"]), "--overwrite"
    )
    assert "auto" not in log.partition("layout")[2].partition("output")[0]
    usual = series()
    assert usual["step"][-1] > 3 * found["step"][-1]
    for column in ["dye.variance", "dye.dissipation", "blob.mean", "blob.dissipation"]:
        assert found[column][-1] == pytest.approx(usual[column][-1], rel=0.005)


def test_a_run_that_resumes_keeps_its_scheme() -> None:
    run(FORCED, "time.deformation=0.4")
    steps = checkpoint_steps()[-1] + 2
    more = ["time.end=9", f"time.max_steps={steps}", "time.deformation=0.4"]
    resumed = succeed(*run_arguments(FORCED, *more))
    assert not resumed.stderr and "time.cfl" not in resumed.stdout
    assert saved_scheme() == LONG and series()["step"][-1] == steps
    assert "scheme: was" in refusal(FORCED, "time.end=9", f"scalars.dye.scheme={USUAL}")

    run(FORCED, "time.max_steps=2", "--overwrite")
    run(FORCED, "time.end=0.3")
    assert saved_scheme() == USUAL
    run(FORCED, "--from", str(checkpoint(checkpoint_steps()[-1])), "--output", "afresh")
    assert saved_scheme(Path("afresh")) == LONG


def test_a_stored_deck_that_names_no_scheme_means_runge_kutta() -> None:
    run(FORCED, f"scalars.dye.scheme={USUAL}", "time.end=0.1")
    with h5py.File(checkpoint(checkpoint_steps()[-1]), "r+") as file:
        stored = file["restart"].attrs["deck"].decode()
        assert f'scheme = "{USUAL}"\n' in stored
        file["restart"].attrs["deck"] = np.bytes_(
            stored.replace(f'scheme = "{USUAL}"\n', "").encode()
        )
    run(FORCED, "time.end=0.2")
    assert saved_scheme() == USUAL
