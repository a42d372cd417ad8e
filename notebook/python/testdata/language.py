# language.txt is what CPython 3 prints for this file.
from collections import namedtuple
from functools import reduce
import math

print(2 ** 10, 2 ** -1, -2 ** 2, 2 ** 3 ** 2, 7 // 2, -7 // 2, 7 % -3, 1 / 3, 1 // 0.1, 7.5 % 2, 1 << 70, 10 ** 20)
print(1e15, 1e16, 1e-4, 1e-5, 3.0, -0.0, 1_000, 0x1f, 0o17, 0b101, 1., .5, float("inf"), float("nan"), 1e400)
print(True + True, True == 1, 1 == 1.0, float("nan") == float("nan"), sum([True, False, True]), True & False, -True, ~5)
print(1 < 2 < 3, 1 < 3 < 2, 3 > 2 == 2, 1 not in [2], None is None, [] is not None, [] is [], "a" in "cat", 3 in range(5))
print(round(2.5), round(3.5), round(-0.5), round(2.675, 2), round(1234, -2), round(1.25, 1), abs(-3), abs(-0.5), divmod(-7, 2))
print(int("12"), int(-3.9), int("ff", 16), float("1e3"), bool(""), bool([0]), str(1.5), repr("it's"), repr('a"b\n'), repr("é\\"))
print([1, "a", (2,), (), {"k": None}, {3}, set()], (1, 2) < (1, 3), [1, 2] == [1, 2.0], {"a": 1} == {"a": True}, [1] == (1,))
print(type(1).__name__, type("") == str, isinstance(True, int), isinstance(1.0, (int, float)), isinstance((), list), type([]))

x, name, width = 3.14159, "wörld", 8
print(f"{x:.2f} {name!r} {name:>{width}}|{name:<7}|{name:^9}| {x=} {x = :.1f} {{x}} {1234567:,} {255:#x} {0.256:.1%}")
print(f"{x:+010.3f} {-5:05d} {x:e} {x:10.3} {1e-7:g} {100.0:.3} {12.0:.4} {1234.5:,.1f} {True} {True:d} {'q' * 2} {[1, 2][1]}")
print("%d %5.2f %-6s| %r %05d %x %% %e %+d %3s %.3s %g" % (3.7, x, name, name, 42, 255, 1234.5, 3, 1, "abcdef", 0.0001))
print("%(a)s %(b).1f" % {"a": 1, "b": 2}, "%s" % [1], "%s" % (1,), "%*d" % (4, 2), "%.*f" % (1, x), "%s" % None)
print("{} {:.3f} {n:>4} {{}}".format(1, x, n=2), "{1}{0}{0[0]}".format("ab", "c"), "{:{}}|".format(1, 3), format(5, "b"))
print("a" "b" f"{1}", r"\d\n", "\x41\u00e9\101\d", """two
lines""", 'tab\there', "a\
b")
print(len(name), name[1], name[::-1], name[1:3], list(name), name.find("r"), name.upper(), name.center(8, "*"), "-5".zfill(4))
print(",".join(str(i) for i in range(3)), "a b  c".split(), "aXbX".replace("X", "--"), "ab".ljust(4) + "|", "abc".center(6, "."))
print(1, 2, sep="-", end="!\n")

items = list(range(10))
items[2:5] = "ab"
del items[0], items[::3]
items[::2] = [0] * len(items[::2])
print(items, items[-2:], items[5:1:-2], items[100:], (1, 2, 3)[::-1], list(range(10)[2:8:3]), list(range(10)[::-4]))
alias = items
items += (7,)
items *= 2
alias.sort(key=str, reverse=True)
print(items, items.count(7), items.index(0), sorted("bca"), sorted([(1, "b"), (0, "z"), (1, "a")]), list(reversed([1, 2])))
first, *middle, (p, q) = 1, 2, 3, "xy"
a = b = [first]
a, b = b + [2], a
print(first, middle, p, q, a, b, [*a, *"z"], (*a, 0), {**{"a": 1}, "a": 2, "b": 3}, {n % 3 for n in [0, 1, 4]})
table = {k: v for k, v in zip("abc", range(3)) if v}
for key in table:
    table[key] += 10
print(table, table.popitem(), dict([("x", 1)], y=2), max([1, -3], key=abs), min(4, 2, 8), max([], default=None), any([]), all([]))
print([(i, j) for i in range(3) for j in range(i) if i + j > 1], [x for x in [1, 2]], x, [a for a in a])


def loud(n):
    print("pull", n)
    return n


print(next(loud(n) for n in range(5) if n > 1), any(loud(n) for n in range(9)), list(map(loud, filter(None, [0, 4]))))
for i, n in enumerate(map(loud, [5, 6, 7]), 1):
    if i == 2:
        break
print(0 < loud(1) < 0 < loud(2))


def counter(start=0, *rest, step: int = 1, **options) -> int:
    count = start

    def advance():
        nonlocal count
        global total
        count += step
        total = count
        return count, rest, options

    return advance


advance = counter(1, *[2], 3, step=5, **{"k": 1}, z=2)
advance()
print(advance(), total, (lambda *v, k=2: v * k)(1))


def twice(f):
    return lambda v: f(f(v))


@twice
def late(v):
    return v + offset


offset = 1
print(late(0), reduce(lambda u, v: u * v, [2, 3, 4]), math.floor(-1.5), math.log(8, 2), math.prod([2, 5]), math.sqrt(2))


def attempt(values):
    log = []
    for value in values:
        try:
            if value == "skip":
                continue
            if value == "stop":
                break
            if value == "leave":
                return log
            result = 10 // value
        except ZeroDivisionError:
            result = "zero"
        except (TypeError, KeyError) as error:
            result = type(error).__name__
        else:
            result += 100
        finally:
            log.append("done")
        log.append(result)
    else:
        log.append("end")
    return log


print(attempt([5, 0, None, "skip"]), attempt(["stop", 1]), attempt(["leave", 1]))
try:
    try:
        raise ValueError("inner")
    except KeyError:
        print("wrong")
    except Exception:
        raise
except ValueError as error:
    print(error, repr(error))
for fault in [lambda: [][0], lambda: {}[1], lambda: int("x"), lambda: undefined, lambda: (1).foo, lambda: next(iter([]))]:
    try:
        fault()
    except Exception as error:
        print(type(error).__name__, end=" ")
try:
    assert 1 > 2, "no"
except AssertionError as error:
    print(error)
n = 0
while n < 3:
    n += 1
else:
    print("ran out", n if n else -1)

Point = namedtuple("Point", "x y")
point = Point(1, y=2)
px, py = point
print(point, point.y, point[0], px + py, len(point), point == (1, 2), isinstance(point, tuple))
if __name__ == "__main__": load = 1; print(load)
import copy, functools, itertools, os.path
nested = {"a": [1, (2, [3])]}
deep, shallow = copy.deepcopy(nested), copy.copy(nested)
nested["a"][1][1].append(4)
print(deep, shallow, copy.copy([1]), functools.partial(sorted, key=abs)([-3, 2], reverse=True))
print(list(itertools.product("ab", [1], repeat=2)), list(itertools.chain("a", [2])), list(itertools.combinations(range(4), 3)),
      list(itertools.accumulate([1, 2, 3])))
print(os.path.join("a", "b/", "c"), os.path.join("a", "/b"), os.path.basename("a/b.c"), [os.path.splitext(p) for p in ["a.b/c", ".a", "a.b.c"]])
