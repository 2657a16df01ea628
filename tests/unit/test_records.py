from dataclasses import field, replace

from mlcompare.records import define_record


@define_record
class Point:
    x: int
    label: str = field(default="", compare=False, repr=False)


@define_record(eq=False)
class Node:
    x: int


def test_records_compare_and_hash_by_class_and_value():
    assert Point(1, "a") == Point(1, "b") != Point(2)
    assert len({Point(1), replace(Point(2), x=1)}) == 1
    assert Point(1) != Node(1) != Node(1)


def test_repr_lists_the_visible_fields():
    assert repr(Point(1, "a")) == "Point(x=1)"
