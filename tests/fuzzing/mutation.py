"""Ways to damage bytes, text and JSON."""

import re

_NUMBERS = (
    0,
    1,
    2,
    3,
    -1,
    -2,
    7,
    64,
    255,
    2**31,
    2**32,
    2**40,
    2**62,
    2**63,
    2**64,
    -(2**63),
    10**30,
)
_WORD = re.compile(rb'-?\d+|%\w+|"tfc\.\w+"|[a-z_]+\d*|\S')
_JSON_VALUES = (None, True, 1.5, "", "x", "../x", "\0", [], {}, [[]], [None], {"kind": "list"})


def damage_bytes(random, data):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 1, 2, 5])):
        at, length = random.randrange(len(data) + 1), random.choice([1, 1, 2, 4, 8, 100])
        match random.randrange(8):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + length]
            case 2:
                data[at:at] = random.randbytes(length)
            case 3:
                data[at:at] = data[at : at + length] * random.choice([1, 2, 2000])
            case 4:
                data[at : at + length] = random.choice([b"\0", b"\xff", b"\x7f", b'"']) * length
            case 5:
                data[at : at + 1] = bytes([random.randrange(12)])
            case _:
                data[at : at + 1] = bytes(x ^ 1 << random.randrange(8) for x in data[at : at + 1])
    return bytes(data)


def damage_text(random, text):
    """Mostly swaps a word for one of its kind, which often gets past the grammar."""
    roll, lines = random.random(), text.splitlines(keepends=True)
    if roll < 0.15:
        return damage_bytes(random, text)
    if roll < 0.3:
        line = lines.pop(random.randrange(len(lines)))
        lines.insert(random.randrange(len(lines) + 1), line * random.randrange(3))
        return b"".join(lines)
    words = list(_WORD.finditer(text))
    word = random.choice([x for x in words if len(x[0]) > 1 or x[0].isalnum() or roll < 0.4])
    alike = [x[0] for x in words if x[0][:1] == word[0][:1] or roll < 0.4]
    is_number = word[0].lstrip(b"-").isdigit()
    other = b"%d" % random.choice(_NUMBERS) if is_number else random.choice(alike)
    return text[: word.start()] + other + text[word.end() :]


def damage_json(random, document):
    """Changes `document` in place."""
    places, waiting = [], [document]
    while waiting:
        parent = waiting.pop()
        for key in list(parent) if isinstance(parent, dict) else range(len(parent)):
            places.append((parent, key))
            if isinstance(parent[key], dict | list):
                waiting.append(parent[key])
    parent, key = random.choice(places)
    old, roll = parent[key], random.random()
    if roll < 0.2:
        del parent[key]
    elif roll < 0.4:
        parent[key] = random.choice(_JSON_VALUES)
    elif isinstance(old, str):
        parent[key] = random.choice([x[at] for x, at in places if isinstance(x[at], str)])
    elif isinstance(old, list):
        parent[key] = random.choice([old[::-1], old * 2, old[1:], old * 100])
    else:
        parent[key] = random.choice([*_NUMBERS, *range(20)])
