def chain(*iterables):
    "The concatenation of the iterables."
    return (item for items in iterables for item in items)

def product(*iterables, repeat=1):
    "The Cartesian product of the iterables."
    tuples = [()]
    for items in [list(items) for items in iterables] * repeat:
        tuples = [start + (item,) for start in tuples for item in items]
    return iter(tuples)

def combinations(items, r):
    "All subsequences of length r, as tuples."
    items = list(items)
    if r == 0:
        return iter([()])
    return ((item,) + rest for i, item in enumerate(items) for rest in combinations(items[i + 1:], r - 1))

def accumulate(items, func=lambda total, item: total + item):
    "The running totals."
    totals = []
    for item in items:
        totals.append(func(totals[-1], item) if totals else item)
    return iter(totals)
