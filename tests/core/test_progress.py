import io

from rich.console import Console

from advqa.core import progress


def test_without_a_terminal_long_work_prints_a_line_a_minute_with_the_time_left(monkeypatch):
    now, printed = [0.0], io.StringIO()
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(progress, "console", Console(file=printed, get_time=lambda: now[0]))
    with progress.progress("Training", 20) as advance:
        for _ in range(5):
            now[0] += 30
            advance(1)
    assert printed.getvalue().splitlines() == [
        "Training: 2 of 20, about 9 min left",
        "Training: 4 of 20, about 8 min left",
    ]
