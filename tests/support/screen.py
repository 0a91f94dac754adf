"""What "fits one screen" means."""


def assert_one_screen(text):
    lines = text.splitlines()
    assert len(lines) <= 24, text
    assert max(map(len, lines)) <= 100, text
