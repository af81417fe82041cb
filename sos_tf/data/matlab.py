"""Reads the struct array in the SOS and MSO archives' imgIdx.mat, in either MAT format."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io


def read_index(file: Path) -> list[dict[str, Any]]:
    """A row for each photo: `name` as text, other fields as arrays in MATLAB's shape."""
    if not h5py.is_hdf5(file):
        structs = scipy.io.loadmat(file)["imgIdx"].ravel()
        rows = [{field: struct[field] for field in structs.dtype.names} for struct in structs]
        return [row | {"name": str(row["name"].item())} for row in rows]
    with h5py.File(file) as stored:  # Version 7.3: references to transposed arrays.
        columns = {
            field: [np.asarray(stored[reference]).T for reference in np.ravel(references)]
            for field, references in stored["imgIdx"].items()
        }
    rows = [
        dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)
    ]
    return [row | {"name": "".join(map(chr, row["name"].ravel()))} for row in rows]
