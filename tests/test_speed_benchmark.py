"""The benchmark's jobs still run, and it still tells a right answer from a wrong one. Nothing is timed."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.no_cover  # Tracing would make these long runs three times as slow.

ROOT = Path(__file__).parents[1]


def test_every_growth_job_finds_its_planted_faults():
    argv = [sys.executable, "-m", "benchmarks.speed", "growth", "--size", "40", "--times", "1"]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| all-wrong | `verify` | 40 |" in done.stdout


def test_a_feature_is_measured_against_plain_equality():
    argv = [sys.executable, "-m", "benchmarks.speed", "with-a-slipped-column", "--size", "40"]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| with-a-slipped-column | 40 |" in done.stdout


def test_the_hooks_are_silent_until_a_file_is_rewritten():
    argv = [sys.executable, "-m", "benchmarks.speed", "hooks", "--size", "20", "--repeats", "1"]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| stop, after one edit | 20 |" in done.stdout


def test_a_finding_about_another_row_fails_the_job(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.speed import growth, tables
    from benchmarks.speed.job import FailedError

    (job,) = tables.create(tmp_path, 40)
    job.planted[0] = ("missing", "INV-00000000")
    with pytest.raises(FailedError, match=r"planted and not found: .*INV-00000000"):
        growth.measure(job, tmp_path)


@pytest.mark.parametrize(
    ("cpu", "megabytes", "flags"),
    [(10, 150, []), (30, 150, ["worse than linear"]), (10, 300, ["memory grows by 2,330 bytes a row"])],
)
def test_growth_is_flagged(monkeypatch, cpu, megabytes, flags):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.speed import growth
    from benchmarks.speed.job import Cost

    assert list(growth.flags(Cost(1, 1, 100), Cost(cpu, cpu, megabytes), (10_000, 100_000))) == flags
