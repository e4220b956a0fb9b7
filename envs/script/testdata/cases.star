# Each function is both Python and a script's, and must give the same in the two. x has eight numbers: four whole ones from 0 to 3,
# and then four from -2 to 2.

TABLE = arange(40) * 1.5
GRID = arange(60).reshape(6, 10)
MOVES = [(0, 1), (1, 0), (0, -1), (-1, 0)]
WALLS = array([[c == "#" for c in row] for row in ["#..#", ".#..", "....", "##.#"]])

def arithmetic(x):
    a, b = x[4], x[5]
    return [a + b, a - b, a * b, a / b, a // b, a % b, -a, +a, 7 // 2, -7 // 2, -7 % 3, 7.5 % -2, x[0] // 2, (x[0] - 2) % 3, divmod(a, 0.3)]

def elementwise_functions(x):
    y, p = x[4:], abs(x[4:]) + 0.1
    return [abs(y), sign(x - 1), floor(y), ceil(y), trunc(y), round(y), round(x / 2), square(y), sqrt(p), exp(y), expm1(y), sinh(y), cosh(y), isclose(x, round(x), atol=0.2), log(p), log2(p), log10(p), log1p(p),
            sin(y), cos(y), tan(y / 2), tanh(y), arcsin(y / 2), arccos(y / 2), arctan(y * 9), arctan2(x - 1, x[::-1] - 1), hypot(y, p),
            minimum(y, 0), maximum(y, x[:4]), clip(y, -1, x[0]), clip(y, None, 0), where(y > 0, y, -1), round(y, 1), radians(y), degrees(y)]

def powers(x):
    y = x[4:]
    return [pow(y, 2), pow(y, 3), pow(y, -2.0), pow(abs(y), 1.5), pow(abs(y), y), pow(y, x[:4]), pow(2, y), pow(abs(y), 0.5), pow(-1, 200 + x[0])]

def exact_powers(x):
    n = x[0] * 4 + x[1]
    return [log2(pow(2, n)) == n, pow(3, x[2] + 5) % 3, floor(log10(pow(10, x[3] + 3)))]

def reductions(x):
    m = x.reshape(2, 4)
    return [sum(x), mean(x), min(x), max(x), argmax(x[:4]), argmin(x[:4]), cumsum(x), prod(x[4:]), std(x), var(x), norm(x), count_nonzero(x),
            any(x > 2), all(x > -1), sum(x > 0), cumprod(x[4:]), diff(x), x.sum(), x.max(), m.max(0), m.mean(axis=1), m.argmax(),
            median(x), median(x[:5]), median(m, axis=0), array_equal(x[:2], x[2:4]), array_equal(x, m)]

def axes(x):
    m = x.reshape(2, 4)
    return [[f(m, axis=axis) for f in [sum, mean, min, max, argmax, argmin, cumsum, norm, sort, diff, flip]] + [any(m > 1, axis=axis), all(m > 0, axis=axis)]
            for axis in [0, 1, -1]] + [m / (1 + abs(m).sum(axis=1, keepdims=True)), cumsum(m), flip(m)]

def sorting(x):
    return [sort(x), argsort(x), sort(x[:7]), sort(x[:5]), argsort(x[:3]), sorted([x[0], x[1], 1.5], reverse=True), sort(array([3, 1, 2])),
            sorted(range(4), key=lambda i: x[i]), sorted(range(4), key=lambda i: x[i], reverse=True), sorted([(2, 1), (1, 5), (1, 2)])]

def python_extremes(x):
    return [max(x[0], x[1]), min(x[0], 1, x[5]), max([x[4], x[5]]), max(range(4), key=lambda i: x[i]), min([(x[i], i) for i in range(4)])]

def algebra(x):
    m, a, b = x[4:].reshape(2, 2), x[:3], x[5:]
    return [dot(a, b), dot(m, x[:2]), dot(x[:2], m), dot(m, x.reshape(2, 4)), cross(a, b), outer(a, x[6:]), cross(GRID[:2].T[:3].T, b),
            solve(m + 5 * eye(2)[::-1], x[:2]), inv(outer(a, b) / 20 + eye(3)), diag(a), diag(m)]

def making(x):
    m = x.reshape(2, 4)
    return [zeros(2), ones((2, 2)), full(2, x[0]), arange(3), arange(1, 2, 0.25), linspace(x[4], 1, 4), one_hot(int(x[0]), 4), zeros_like(m),
            concatenate([x[:2], [1], x[6:]]), concatenate([m, m], axis=1), concatenate([m, m[:1]]), append(x[1:], x[0]), append(1, m),
            stack([x[:2], x[2:4]]), stack([x[:3], x[3:6]], axis=1), tile(x[:2], 2), tile(m, (2, 2)), repeat(x[:2], 2), x.astype(int), x.astype(bool),
            m.shape, len(m), m.size, m.T.flatten(), m.T.reshape(2, -1), x[::2].reshape(2, 2), array(x.tolist()),
            hstack([x[0], x[5:]]), hstack([m, m]), vstack([m, x[:4]])]

def rolling(x):
    m, k = x.reshape(2, 4), int(x[0])
    return [roll(x, 3), roll(x, -k), roll(m, 1), roll(m, k, axis=1), roll(m, -1, axis=0), roll(TABLE * x[4], 7 * k), rot90(m), rot90(m, 2),
            rot90(x[4:].reshape(2, 2), k), rot90(x[4:].reshape(2, 2), -k)]

def curves(x):
    return [interp(x, [-1, 0, 2.5], [5, 1, 2]), searchsorted([0, 1, 2], x), searchsorted([0, 1, 2], x, side="right")]

def slices(x):
    items = list(x)
    return [[a[2:5], a[:-3], a[::-1], a[5:1:-2], a[-3:], a[6:99], a[4:2], a[::3], a[-99::-1], a[7:-99:-3]] for a in [x, items, tuple(items)]]

def changing_indices(x):
    i, j = int(x[0]), int(x[1])
    big = TABLE * x[4]
    return [x[i], x[-1 - i], x.reshape(4, 2)[i], x.reshape(2, 4)[1, j], TABLE[9 * i + j], GRID[i, j + 5], GRID[i][j], GRID.T[j], big[9 * i + j],
            x[i:i + 3], TABLE[8 * i + 1:8 * i + 4], big[j + 2 - 2:j + 2], MOVES[i], [5, 6, 7, 8][j], {0: 1.5, 1: 2, 2: 3, 3: x[4]}[i], WALLS[i, j],
            list(x)[i:i + 2], {(1, 1): 5}.get((i, j), -1), (i, j) in [(0, 0), (1, 2)], i in {1: 0, 2: 0}, [3, 2, 1, 0].index(i), [i, j, 1].count(1)]

def arrays_of_indices(x):
    i = x[:4].astype(int)
    return [x[i], x[[7, 0]], TABLE[i * 3], GRID[i], GRID[i, i[::-1]], GRID[1, i], x[i.reshape(2, 2)], x[arange(8) % 3 == 0], GRID[arange(6) > 3]]

def writes(x):
    i, j = int(x[0]), int(x[1])
    a, m, big, wide = x.copy(), zeros((4, 4)), TABLE.copy(), GRID * x[5]
    a[i] = 9
    a[j] += 1
    a[1:4] = a[:3]
    a[i:i + 2] *= 2
    m[i, j] = 1
    m[j] += x[4:]
    m.T[i] -= 1
    m[i][0] = 5
    m[:2], m[3, 3] = m[2:], 4
    big[7 * i] = x[4]
    big[3] = big[7 * j] + big[0]
    big[7 * j] += 1
    wide[i + 1, j] = 0
    wide[j] *= 2
    a[x[:4].astype(int)] += 1
    return [a, m, big, wide]

def masks(x):
    a, m, flags = x.copy(), x.reshape(4, 2).copy(), zeros(4, dtype=bool)
    a[a < 0] = 0
    a[a > 1] *= 2
    m[x[:4] > 1] = x[6:]
    flags[int(x[0])] = True
    flags |= x[4:] > 1
    return [a, m, flags, ~flags, flags & (x[:4] > 0), flags ^ True, where(flags, 1, x[:4]), logical_and(x[:4], flags)]

def load(x):
    load = {"load": x[0]}
    return [load["lo" + "ad"], len("a load")]

def bits(x):
    i, j = int(x[0]), int(x[1])
    return [i & j, i | 4, i ^ j, 1 << i, (9 * i - 12) >> j]

def logic(x):
    a, b = x[0], x[4]
    return [a > 1 and b > 0, a > 1 or b > 0, not a, a and b, a or b, 1 if a == 2 else b, int(a > 1) + int(b > 0), bool(a), (a, 1) == (2, 1), (a, b) < (2, 0)]

def guarded(x):
    i = int(x[0]) + 6
    return [x[i] if i < 8 else -1, i < 8 and x[i] > 0, sqrt(x[4]) if x[4] > 0 else 0, 1 / x[1] if x[1] else 0]

def same_array(x):
    a = x.copy()
    b, c, d = a, a[2:4], a + 0
    b[0] = 5
    c += 1
    a *= 2
    for row in d.reshape(2, 4):
        row[0] = -1
    return [a, b, c, d]

def either_array(x):
    a, b = x[:4].copy(), x[4:].copy()
    c = a if x[0] > 1 else b
    c[0] = 7
    first = a[0]
    b += 1
    d = c if x[1] > 1 else a[::-1]
    d[int(x[2])] = -3
    return [first, c, a, b, d]

def turned_board(x):
    board = outer(x[:4], x[4:])
    view = rot90(board, int(x[1]))
    view[0] = 0
    view[1, int(x[2])] += 1
    return board

def repeated_list(x):
    a = [x[0], 1]
    b = a
    b *= 2
    return a

def either_list(x):
    rows = [[0, 1], [2, 3], [4, 5], [6, 7]]
    row = rows[int(x[0])]
    rows[int(x[1])][1] = -1
    row[0] += 10
    return [rows, row]

def lists_in_branches(x):
    out, terms = [], {"a": 1}
    for y in x:
        if y > 1:
            out.append(y)
        elif y > 0:
            out += [-y]
        else:
            out.append(0)
            terms["b"] = y
    out.pop(0)
    out.reverse()
    return [out, terms.get("b", 9), "b" in terms]

def queue(x):
    waiting = [1, 2, 3]
    if x[0] > 1:
        waiting = [0, 0, x[4]]
    waiting.append(x[5])
    return [waiting.pop(0), waiting]

def first_above(x, limit):
    for i, y in enumerate(x):
        if y > limit:
            return i
        if y < -1:
            break
    return -1

def early_exits(x):
    total = 0
    for i in range(4):
        if x[i] == 0:
            continue
        for j in range(4):
            if j > x[i]:
                break
            total += x[4 + j]
        if total > 2:
            break
    return [total, i, first_above(x, 2), first_above(x[4:], 0)]

def constants_within_a_side(x):
    if x[0] > 1:
        n, scratch = 3, zeros(5)
        y = sum([x[i] for i in range(n)]) + scratch[4]
    else:
        n, scratch = 2, 1
        y = x[:n].sum() + scratch
    return [y, n]

def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)

def weighted(a, b = 2, *more, scale = 1, **named):
    return (a + b + sum(list(more)) + sum(list(named.values()))) * scale

def functions(x):
    def add(y):
        return y + shift
    shift = x[0]
    names = {"k%d" % i: y for i, y in zip(range(2), x)}
    return [add(1), factorial(5), weighted(1), weighted(*x[:4], scale=2), weighted(1, **names), list(reversed(x[:2])), len("a,b".split(",")),
            [i * y for i, y in enumerate(x[:2], start=1)]]

def exact_steps(x):
    return [int(linspace(0, 100, 101)[29]) - 29, round(x[:4] * 1000 + 1000, -3) == x[:4] * 1000 + 1000]

def product_of_masks(x):
    a = x.copy()
    a[(x > 0) * (x < 2)] = 9
    return a

def windows(x):
    i = int(x[0])
    starts = (TABLE * x[1]).astype(int) % 5
    return [TABLE[3 * i:3 * (i + 1)], x[starts[i]:starts[i] + 2]]

def either_table(x):
    i, own = int(x[1]), TABLE * x[4]
    table = TABLE[::-1] if x[0] > 1 else own
    before = [table[9 * i], table[2], [GRID, GRID[::-1]][i % 2][i, i + 1]]
    own[9 * i] = 7
    return [before, table[9 * i]]

def taking_out(x):
    i, items, m = int(x[0]), list(x), x.reshape(4, 2)
    return [items.pop(i), items.pop(-1 - i), items.pop(), items, delete(x, i), delete(m, -1 - i), delete(m, i, axis=0), delete(m.T, i, axis=1)]

def sorting_by_pairs(x):
    pairs = [(x[i], x[4 + i]) for i in range(4)]
    return [sorted(pairs), sorted(range(4), key=lambda i: (x[i], x[3 - i]), reverse=True)]

def keys(x):
    a = {0: 3, 1: 4}
    b = a
    a |= {2: x[4]}
    return [a[bool(x[0] > 1)], b[2], full_like(x, 2), x.clip(min=0)]

def borders(x):
    m = x.reshape(2, 4)
    return [pad(x, 1), pad(m > 1, 2, constant_values=1), pad(m.T, (0, 1), constant_values=x[4]), triu(m), triu(m, 2), tril(m.T, -1), sum([m, m, -m], axis=0)]
