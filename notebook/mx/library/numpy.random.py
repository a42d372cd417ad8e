def shuffle(x):
    "Puts the rows of an array, or the items of a list, in a random order."
    order = np.random.permutation(len(x))
    x[:] = [x[i] for i in order] if isinstance(x, list) else x[order]

def choice(a, size=None, replace=True, p=None):
    "Samples from an array, or from range(a) if a is an int. p holds the probabilities."
    items = np.arange(a) if isinstance(a, int) else np.asarray(a)
    shape = () if size is None else (size,) if isinstance(size, int) else tuple(size)
    count = int(np.prod(shape)) if shape else 1
    p = np.full(len(items), 1 / len(items)) if p is None else np.asarray(p)
    if p.shape != items.shape or p.min() < 0 or abs(p.sum() - 1) > 1e-4:
        raise ValueError("p must hold one probability for each item, and they must sum to 1")
    if replace:
        indices = _search_sorted(np.cumsum(p / p.sum()), np.random.random(count))
    elif count > np.count_nonzero(p):
        raise ValueError(f"{count} items cannot be drawn from {np.count_nonzero(p)} without replacement")
    else:  # Efraimidis-Spirakis sampling: the smallest exponential variates with rates p
        indices = np.argsort(-np.log(np.random.random(len(p))) / p)[:count]
    return items[indices].reshape(shape) if shape else items[indices[0]]

def _search_sorted(limits, values):
    "For each value, the index of the first limit above it."
    low, high = np.zeros(len(values), dtype=int), np.full(len(values), len(limits) - 1)
    while (low < high).any():
        middle = (low + high) // 2
        above = (limits[middle] > values) | (low == high)
        low, high = np.where(above, low, middle + 1), np.where(above, middle, high)
    return low
