"""Puts samples that were taken on different grids of a scalar onto the same axes."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from ._averaging import Array
from ._errors import InputError, NotRecorded

Sample = dict[str, Array]


def align(samples: list[Sample], times: list[float], where: str) -> None:
    """Changes the samples in place. `where` names them in an error."""
    spectra, increments, maps = (
        [sample for sample in samples if name in sample]
        for name in ("wavenumber", "separation", "resolution_map")
    )
    if len({sample["wavenumber"].tobytes() for sample in spectra}) > 1:
        _pad_spectra(spectra, where)
    if len({sample["separation"].tobytes() for sample in increments}) > 1:
        _merge_separations(increments)
    if len({sample["resolution_map"].shape for sample in maps}) > 1:
        _retile(maps)
    for name in dict.fromkeys(name for sample in samples for name in sample):
        if name.startswith("line_spectrum_"):
            _pad_to_longest(samples, name, 0)
        elif name.endswith(("moments", "longitudinal", "transverse")):  # max_order has changed
            _pad_to_longest(samples, name, np.nan)
    timed = list(zip(samples, times, strict=True))
    bins = [(_bins(s), time) for s, time in timed if "centres" in s]
    _require_one(bins, f"{where} changes its bins")
    for name in dict.fromkeys(name for sample in samples for name in sample):
        shapes = [(s[name].shape, time) for s, time in timed if name in s]
        _require_one(shapes, f"{where}/{name} changes its grid")


def _bins(sample: Sample) -> str:
    """Tells the bins of one deck from another's, whatever machine rounded them."""
    edges, centres = sample["edges"], sample["centres"]
    return f"{edges.size} from {edges[0]} to {edges[-1]}, first {centres[0]:.9g}"


def _require_one(kinds: Iterable[tuple[object, float]], change: str) -> None:
    """`kinds` has the kind and the time of each sample."""
    spans = [[time for _, time in same] for _, same in groupby(kinds, lambda pair: pair[0])]
    if len(spans) > 1:
        windows = ", ".join(f"{span[0]:.10g} to {span[-1]:.10g}" for span in spans)
        raise NotRecorded(f"{change}; ask for one window of {windows}")


def _padded(values: Array, length: int, fill: float) -> Array:
    """Along the last axis."""
    widths = [(0, 0)] * (values.ndim - 1) + [(0, length - values.shape[-1])]
    return np.pad(values, widths, constant_values=fill)


def _pad_to_longest(samples: list[Sample], name: str, fill: float) -> None:
    having = [sample for sample in samples if name in sample]
    lengths = {sample[name].shape[-1] for sample in having}
    for sample in having if len(lengths) > 1 else ():
        sample[name] = _padded(sample[name], max(lengths), fill)


def _pad_spectra(samples: list[Sample], where: str) -> None:
    """A coarser grid has no modes in the shells that it lacks."""
    longest = max((sample["wavenumber"] for sample in samples), key=len, default=np.zeros(0))
    for sample in samples:
        count = len(sample["wavenumber"])
        if not np.allclose(sample["wavenumber"], longest[:count], rtol=1e-9, atol=0):
            raise InputError(f"{where}: the samples come from boxes of different sizes")
        for name in [name for name in sample if name.endswith("spectrum")]:
            sample[name] = _padded(sample[name], len(longest), 0)
        sample["wavenumber"] = longest


def _merge_separations(samples: list[Sample]) -> None:
    """NaN where a sample's grid lacks a separation. Two that differ by round-off are one."""
    every = np.unique(np.concatenate([[], *(sample["separation"] for sample in samples)]))
    merged = every[np.diff(every, prepend=0) > 1e-9 * every]
    for sample in samples:
        rows = np.searchsorted(merged, sample["separation"], side="right") - 1
        for name, values in sample.items():
            if name == "edges":
                continue
            sample[name] = np.full((len(merged), *values.shape[1:]), np.nan)
            sample[name][rows] = values
        sample["separation"] = merged


def _retile(samples: list[Sample]) -> None:
    """Each block of the finest map takes the value of the block that holds its centre."""
    finest = max((sample["resolution_map"].shape for sample in samples), default=())
    for sample in samples:
        counts = zip(sample["resolution_map"].shape, finest, strict=True)
        owners = [(2 * np.arange(fine) + 1) * own // (2 * fine) for own, fine in counts]
        sample["resolution_map"] = sample["resolution_map"][np.ix_(*owners)]
