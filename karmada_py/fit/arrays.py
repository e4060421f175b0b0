"""The arrays that tables of nodes are made of."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]


def widened(array: NDArray[Any], axis: int, size: int) -> NDArray[Any]:
    """`np.pad` is ten times slower."""
    wider = np.zeros((*array.shape[:axis], size, *array.shape[axis + 1 :]), array.dtype)
    wider[tuple(map(slice, array.shape))] = array
    return wider
