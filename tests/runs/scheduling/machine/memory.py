"""What a scheduler still remembers."""

from collections import deque
from dataclasses import fields, is_dataclass


def names_in(scheduler):
    """Every string that can be reached from it."""
    names, seen, unvisited = set(), {}, [scheduler]
    while unvisited:
        thing = unvisited.pop()
        if id(thing) in seen:
            continue
        seen[id(thing)] = thing
        if isinstance(thing, str):
            names.add(thing)
        elif isinstance(thing, dict):
            unvisited += [*thing, *thing.values()]
        elif isinstance(thing, list | tuple | set | frozenset | deque):
            unvisited += thing
        elif is_dataclass(thing):
            unvisited += [getattr(thing, field.name) for field in fields(thing)]
        elif type(thing).__module__.startswith("runs.scheduling"):
            unvisited += vars(thing).values()
    return names
