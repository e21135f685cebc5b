from pathlib import Path

from tests.manual import follow


def test_the_manual_can_be_followed(cli, monkeypatch):
    results = list(follow("docs/exports.md", cli, monkeypatch))

    assert all(result.stdout or "--export" in result.args for result in results)
    assert Path("one.html").stat().st_size < Path("noisy.html").stat().st_size
