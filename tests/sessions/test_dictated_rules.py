"""What "Remember: …" does for sessions other than its own."""


def test_a_rule_reaches_a_session_that_is_already_open_once(hook, serve):
    serve().call("remember", content="The queue is Heron")
    hook("SessionStart", "open", source="startup")

    hook("UserPromptSubmit", "other", prompt="Remember: we never deploy on Fridays")

    assert "never deploy" in hook("UserPromptSubmit", "open", prompt="Add a button to the page")
    assert not hook("UserPromptSubmit", "open", prompt="Make it blue")
