# SPDX-License-Identifier: Apache-2.0
"""A wrapper leaves each kind of method what it was."""

import pytest

HERE = f"{__name__}:"


class Base:
    def plain(self, word):
        return word

    @classmethod
    def of_class(cls, word):
        return f"{cls.__name__} {word}"

    @staticmethod
    def static(word):
        return word

    @property
    def word(self):
        return "word"


class Child(Base):
    pass


def marking(mark):
    return lambda original, *args: mark + original(*args)


@pytest.fixture
def install(registry):
    from heat_fixes.patching import wrappers

    return wrappers.install


def calls():
    return [
        Child().plain("a"),
        Child.of_class("a"),
        Child().of_class("a"),
        Child.static("a"),
        Child().static("a"),
        Child().word,
    ]


@pytest.mark.parametrize("holder", ["Base", "Child"])
def test_each_kind(install, holder):
    before = calls(), dict(vars(Base)), dict(vars(Child))
    remove = install({f"{HERE}{holder}.{name}": marking(">") for name in ("plain", "of_class", "static", "word")})
    assert calls() == [">" + result for result in before[0]]
    remove()
    assert (calls(), dict(vars(Base)), dict(vars(Child))) == before


def test_an_inherited_method_reaches_a_later_wrapper_of_the_base_and_an_inner_one_can_go(install):
    removers = [
        install({HERE + path: marking(mark)}) for path, mark in zip(["Child.plain", "Base.plain", "Base.plain"], "123")
    ]
    assert Child().plain("") == "132"
    for remove, left in zip([removers[1], removers[2], removers[0]], ["13", "1", ""]):
        remove()
        assert Child().plain("") == left


def test_all_or_none(install):
    with pytest.raises(AttributeError):
        install({HERE + "Base.static": marking(">"), HERE + "Base.gone": marking(">")})
    assert Base.static("a") == "a"


def test_a_wrapper_that_two_fixes_declare_runs_once_and_stays_for_the_last(install):
    shared = {HERE + "Base.plain": marking(">")}
    for remove in [install(shared), install(shared)]:
        assert Base().plain("") == ">"
        remove()
    assert Base().plain("") == ""
