# SplitMix64. The numbers are not those that CPython draws from the same seed.
import math as _math

_state = 0

def seed(a=0):
    "Seeds the generator."
    global _state
    _state = int(a)

def random():
    "A uniform sample from [0, 1)."
    global _state
    x = _state = (_state + 0x9E3779B97F4A7C15) % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return ((x ^ x >> 31) >> 11) / 2**53

def uniform(a, b):
    "A uniform sample between a and b."
    return a + (b - a) * random()

def gauss(mu=0.0, sigma=1.0):
    "A sample from the normal distribution."
    return mu + sigma * _math.sqrt(-2 * _math.log(1 - random())) * _math.cos(2 * _math.pi * random())

def choice(seq):
    "A random item of seq."
    return seq[int(len(seq) * random())]

def randrange(*bounds):
    "A random element of range(*bounds)."
    return choice(range(*bounds))

def randint(a, b):
    "A random integer from a to b, inclusive."
    return randrange(a, b + 1)

def shuffle(x):
    "Shuffles the list x in place."
    if not isinstance(x, list):
        raise TypeError("random.shuffle takes a list; for an array, use np.random.shuffle")
    for i in reversed(range(1, len(x))):
        j = randint(0, i)
        x[i], x[j] = x[j], x[i]

def sample(population, k):
    "A list of k items, sampled without replacement."
    items = list(population)
    if not 0 <= k <= len(items):
        raise ValueError(f"k must be between 0 and the population size ({len(items)}), got {k}")
    shuffle(items)
    return items[:k]
