def shape(a):
    "The length of each axis."
    return np.array(a).shape if isinstance(a, (list, tuple)) else getattr(a, "shape", ())

def dtype(name):
    "The element type of that name."
    return np.zeros(1, dtype=name).dtype

def copy(a):
    "A copy."
    return np.array(a)

ascontiguousarray = copy

def identity(n, dtype=None):
    "An identity matrix."
    return np.eye(n, dtype=dtype)

def sign(x):
    "-1, 0 or 1 for each element, or NaN."
    x = np.asarray(x)
    return np.where(x > 0, 1, np.where(x < 0, -1, x))

def isinf(x):
    "Whether each element is infinite."
    return np.abs(x) == np.inf

def isfinite(x):
    "Whether each element is neither infinite nor NaN."
    return np.abs(x) < np.inf

def isclose(a, b, rtol=1e-5, atol=1e-8):
    "Whether each pair of elements is equal within the tolerance."
    a, b = np.asarray(a), np.asarray(b)
    return (a == b) | isfinite(b) & (abs(a - b) <= atol + rtol * abs(b))

def outer(a, b):
    "The product of each element of a with each of b."
    return np.reshape(a, (-1, 1)) * np.reshape(b, (1, -1))

def swapaxes(a, axis1, axis2):
    "A view with two axes exchanged."
    order = list(range(len(shape(a))))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return np.transpose(a, order)

def moveaxis(a, source, destination):
    "A view with one axis moved to another position."
    order = list(range(len(shape(a))))
    index = order[destination]
    order.insert(index, order.pop(source))
    return np.transpose(a, order)

def _pad_rank(a, rank):
    return np.reshape(a, (1,) * (rank - len(shape(a))) + shape(a))

def vstack(arrays):
    "Concatenates arrays along the first axis."
    return np.concatenate([_pad_rank(a, 2) for a in arrays])

def hstack(arrays):
    "Concatenates arrays along the second axis, or vectors along the first."
    arrays = [_pad_rank(a, 1) for a in arrays]
    return np.concatenate(arrays, axis=min(1, arrays[0].ndim - 1))

def _normalize_axis(a, axis):
    "Returns the array and a non-negative axis. If axis is None, the array is flattened."
    return (np.ravel(a), 0) if axis is None else (np.asarray(a), range(len(shape(a)))[axis])

def take(a, indices, axis=None):
    "The elements at the indices along an axis."
    a, axis = _normalize_axis(a, axis)
    return a[(slice(None),) * axis + (np.asarray(indices),)]

def split(a, indices_or_sections, axis=0):
    "Splits into views: equal sections, or at the given indices."
    a, axis = _normalize_axis(a, axis)
    length, boundaries = a.shape[axis], indices_or_sections
    if isinstance(boundaries, int):
        if length % boundaries:
            raise ValueError(f"{length} elements do not make {boundaries} equal parts")
        boundaries = [length // boundaries * i for i in range(1, boundaries)]
    return [a[(slice(None),) * axis + (slice(start, stop),)] for start, stop in zip([0, *boundaries], [*boundaries, length])]

def repeat(a, repeats, axis=None):
    "Repeats each element."
    if not isinstance(repeats, int):
        raise TypeError("repeats must be an int")
    a, axis = _normalize_axis(a, axis)
    return take(a, np.arange(a.shape[axis] * repeats) // max(repeats, 1), axis)

def tile(a, reps):
    "Repeats the array reps times along each axis."
    reps = (reps,) if isinstance(reps, int) else tuple(reps)
    a = _pad_rank(a, len(reps))
    for axis, count in enumerate((1,) * (a.ndim - len(reps)) + reps):
        a = np.concatenate([a] * count, axis) if count else take(a, [], axis)
    return a

def meshgrid(x, y):
    "The x and the y of each point of a grid, whose rows go along x."
    x, y = np.ravel(x), np.ravel(y)
    return [tile(x, (y.size, 1)), tile(y.reshape(-1, 1), (1, x.size))]

def cumsum(a, axis=None):
    "The cumulative sums."
    a, axis = _normalize_axis(a, axis)
    sums = swapaxes(a, 0, axis).astype(a.dtype if a.dtype.name.startswith("float") else np.int64)
    offset = 1
    while offset < len(sums):
        sums[offset:] = sums[offset:] + sums[:-offset]
        offset *= 2
    return swapaxes(sums, 0, axis).copy()

def nonzero(a):
    "For each axis, the indices of the nonzero elements."
    a = np.asarray(a)
    remaining, indices = np.arange(a.size)[a.ravel() != 0], []
    for length in reversed(a.shape):
        indices.insert(0, remaining % length)
        remaining = remaining // length
    return tuple(indices)

def unique(a):
    "The distinct elements, sorted."
    a = np.sort(np.ravel(a))
    return a[hstack([[True], a[1:] != a[:-1]])] if a.size else a

def median(a):
    "The middle element, or the mean of the two middle elements."
    a = np.sort(np.ravel(a))
    return np.nan if np.isnan(a).any() else (a[(a.size - 1) // 2] + a[a.size // 2]) / 2
