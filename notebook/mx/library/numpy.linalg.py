def norm(x, ord=None, axis=None, keepdims=False):
    "The norm of a vector, or of a matrix for ord None, 'fro', 1 or inf."
    x = np.asarray(x) if np.shape(x) else np.array([x])
    x = np.abs(x if x.dtype.name.startswith("float") else x.astype(float))
    axes = tuple(range(x.ndim)) if axis is None else (axis,) if isinstance(axis, int) else tuple(axis)
    if ord is None or (ord, len(axes)) in [(2, 1), ("fro", 2)]:
        result = np.sqrt((x * x).sum(axes, keepdims=True))
    elif len(axes) == 1 and not isinstance(ord, str):
        result = _compute_vector_norm(x, ord, axes)
    elif len(axes) == 2 and ord in (1, np.inf):
        summed, maximized = axes if ord == 1 else axes[::-1]
        result = x.sum(summed, keepdims=True).max(maximized, keepdims=True)
    else:
        raise ValueError(f"norm does not support ord={ord!r} over {len(axes)} axes")
    return result if keepdims else result.squeeze(axes)

def _compute_vector_norm(x, ord, axes):
    if abs(ord) == np.inf:
        return (x.max if ord > 0 else x.min)(axes, keepdims=True)
    if ord == 0:
        return (x != 0).sum(axes, x.dtype, keepdims=True)
    return (x ** ord).sum(axes, keepdims=True) ** (1 / ord)
