"""Reports that must fit one screen."""


def assert_one_screen(text):
    lines = text.splitlines()
    assert len(lines) <= 24, text
    assert max(map(len, lines)) <= 100, text


def unwrapped(report):
    """The launcher's report as one line, wherever it broke its own."""
    return " ".join(report.replace("samebits: ", "").split())
