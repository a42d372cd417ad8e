def copy(x):
    "A shallow copy of a container or an array."
    return x.copy() if hasattr(x, "copy") else x[:] if isinstance(x, list) else x

def deepcopy(x):
    "A recursive copy of arrays, lists, tuples and dicts."
    if isinstance(x, dict):
        return {key: deepcopy(item) for key, item in x.items()}
    if type(x) in (list, tuple):
        return type(x)([deepcopy(item) for item in x])
    if isinstance(x, tuple):
        return type(x)(*[deepcopy(item) for item in x])
    if hasattr(x, "copy") or x is None or callable(x) or isinstance(x, (bool, int, float, str)):
        return copy(x)
    raise TypeError(f"a {type(x).__name__} cannot be copied; construct a new one")
