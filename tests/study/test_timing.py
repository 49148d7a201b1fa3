from typing import is_protocol

import pytest

import asktell_dmo as dmo
from asktell_dmo.kernel import interfaces, model_interface
from asktell_dmo.study.timing import TimedResponse

HOOKS = [
    value
    for module in (interfaces, model_interface)
    for value in vars(module).values()
    if is_protocol(value) and value.__module__ == module.__name__
]


@pytest.mark.parametrize("name", dmo.ALGORITHMS)
def test_timed_response_implements_the_same_hooks(name):
    response = dmo.ALGORITHMS[name].response
    assert HOOKS
    for hook in HOOKS:
        assert isinstance(TimedResponse(response), hook) == isinstance(response, hook), hook
