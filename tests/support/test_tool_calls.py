import pytest

from backtrail.support.tool_calls import ToolCall, read, write


def test_a_turn_is_read_back_as_it_was_written():
    calls = [ToolCall("find", {"name": "Zoë </tool_call> <tool_call>"}), ToolCall("odd", "{oops")]
    assert read(write("Let me look.", calls)) == ("Let me look.", calls)


@pytest.mark.parametrize(
    "turn",
    [
        '<tool_call>\n{"name": "add", "arguments": {"a": 1}}\n</tool_call>',
        '<tool_call>{"name": "add", "arguments": "{\\"a\\": 1}"}</tool_call>',
        '<tool_call>{"name": "add", "parameters": {"a": 1}}',
        '<tool_call>\n```json\n{"name": "add", "arguments": {"a": 1}}\n```\n</tool_call>',
    ],
)
def test_calls_are_read_as_models_write_them(turn):
    assert read(turn) == ("", [ToolCall("add", {"a": 1})])


def test_a_block_that_names_no_tool_stays_text():
    turn = "I would write <tool_call> here.\n"
    assert read(turn) == (turn, [])
