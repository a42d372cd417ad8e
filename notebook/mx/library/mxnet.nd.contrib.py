def isnan(data):
    "1 where an element is NaN."
    return data != data

def isinf(data):
    "1 where an element is infinite."
    return data.abs() == np.inf

def isfinite(data):
    "1 where an element is neither infinite nor NaN."
    return data.abs() < np.inf
