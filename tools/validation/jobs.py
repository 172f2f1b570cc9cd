"""The runs of the cases that have many. Each is a deck with some of its keys changed."""

from dataclasses import dataclass, field

Changes = dict[str, object]


@dataclass(frozen=True)
class Job:
    name: str  # of its directory
    deck: str
    changes: Changes = field(default_factory=dict)
    start: str = ""  # the job from whose last checkpoint it goes on


def _salt(**keys: object) -> Changes:
    return {f"scalars.salt.{key}": value for key, value in keys.items()}


def _until(end: float, points: int | list[int] | None = None) -> Changes:
    return {"time.end": end} | ({"grid.points": points} if points else {})


_LONG_STEPS = _salt(scheme="semi-lagrangian", refine=2)
# These fingers are tall and slow.
_RATIO_7 = _salt(mean_gradient=[0, 0, 1 / 7]) | {
    "grid.points": [64, 64, 128],
    "grid.length": [100, 100, 200],
    "output.statistics_interval": 500,
}
_PADDI = (
    Job("paddi-1.5", "paddi"),
    Job("paddi-1.5-long", "paddi", _LONG_STEPS | _until(370), "paddi-1.5"),
    Job("paddi-7", "paddi", _RATIO_7 | _until(8000)),
    Job("paddi-7-long", "paddi", _RATIO_7 | _LONG_STEPS | _until(13000), "paddi-7"),
)

_OCEAN = (
    Job("ocean-spin-up", "ocean-fingers", _salt(refine=4) | _until(60, [64, 64, 128])),
    Job("ocean-fingers", "ocean-fingers", {}, "ocean-spin-up"),
)

_PR_1 = _salt(schmidt=1, scheme="spectral", refine=1, precision="double")
_TO_PR_50 = (
    Job("stratified-1", "stratified", _PR_1 | _until(300, 64)),
    Job("stratified-7", "stratified", _salt(schmidt=7, refine=2) | _until(500, 96), "stratified-1"),
    Job("stratified-50", "stratified", {}, "stratified-7"),
)
# A checkpoint would take 14 GiB.
_PR_700 = _salt(schmidt=700, refine=12) | {"checkpoint.enabled": False}
_FINER = _PR_700 | _salt(refine=8)
_STRATIFIED = (
    *_TO_PR_50,
    Job("stratified-700", "stratified", _PR_700 | _until(690), "stratified-50"),
    Job("stratified-700-finer", "stratified", _FINER | _until(628, 192), "stratified-50"),
)


def _against_runge_kutta(start: Job, end: float, shorter_step: float) -> tuple[Job, ...]:
    """The runs last about nine Kolmogorov times."""
    common = _until(end) | {"output.series_every": 4}
    own: dict[str, Changes] = {
        "runge-kutta": _salt(scheme="runge-kutta"),
        "long": {},
        "shorter": {"time.max_dt": shorter_step},
    }
    return tuple(
        Job(f"{start.name}-{name}", start.deck, common | changes, start.name)
        for name, changes in own.items()
    )


def _stage(name: str, start: str, changes: Changes) -> Job:
    return Job(name, "single-precision", changes, start)


# The large scales hardly depend on the viscosity, so they develop on a third of the points. Both
# precisions then take the same steps, which are a little shorter than the flow would allow.
_SPIN_UP = _until(24, 128) | {"flow.viscosity": 0.00456, "scalars.dye.start_time": 12}
_LAST = _until(28.2) | {
    "time.max_dt": 0.004,
    "output.statistics_interval": 28.2,  # so that the last step has a sample
    "output.statistics": ["spectra", "moments"],
    "checkpoint.enabled": False,
}
_DOUBLE = {"flow.precision": "double", "scalars.dye.precision": "double"}
_SINGLE_PRECISION = (
    Job(
        "single-taylor-green",
        "taylor-green",
        {"flow.precision": "single", "checkpoint.enabled": False},
    ),
    _stage("single-spin-up", "", _SPIN_UP),
    _stage("single-transient", "single-spin-up", _until(27, 256)),
    _stage("single-developed", "single-transient", {}),
    _stage("all-single", "single-developed", _LAST),
    _stage("all-double", "single-developed", _LAST | _DOUBLE),
)

COMPARED = ("stratified-50", "ocean-fingers")  # the states from which the schemes are compared
JOBS = {
    "paddi": _PADDI,
    "ocean-fingers": _OCEAN,
    "stratified": _STRATIFIED,
    "single-precision": _SINGLE_PRECISION,
    "coarse-grids": (Job("coarse-grids", "coarse-grids"),),
    "real-dye": (Job("tile-tolerance", "tile-tolerance"), Job("real-dye", "real-dye")),
    "buoyant-steps": (
        *_TO_PR_50,
        *_against_runge_kutta(_TO_PR_50[-1], 623.2, 0.02),
        *_OCEAN,
        *_against_runge_kutta(_OCEAN[-1], 201.5, 0.007),
    ),
}
