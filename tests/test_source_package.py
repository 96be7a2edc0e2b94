"""The example of a source in another package: built, installed and used."""

import os
import shutil
import subprocess
import sys
import types
import zipfile

import pytest
from support.examples import EXAMPLES

import reread
from reread.sources.registry import BUILT_IN


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A copy of the package, and the folder that pip installed it in."""
    pytest.importorskip("hatchling")
    folder = tmp_path_factory.mktemp("plugin")
    copy = shutil.copytree(EXAMPLES / "source-package", folder / "package")
    pip = [sys.executable, "-m", "pip", "install", "-qq", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", folder / "site", copy], check=True)
    (copy / "reread_zip.py").unlink()  # so that only the installed one can be imported
    return copy, folder / "site"


def test_it_passes_the_conformance_suite(installed):
    copy, site = installed
    environ = os.environ | {"PYTHONPATH": str(site), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ran = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=copy, env=environ, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout


def test_a_contract_finds_it_by_its_entry_point(installed, tmp_path, monkeypatch):
    copy, site = installed
    contract = shutil.copy(copy / "add-report.yaml", tmp_path)

    def add(name):
        with zipfile.ZipFile(tmp_path / "pack.zip", "a") as archive:
            archive.writestr(name, "figures")

    add("november.txt")
    with pytest.raises(reread.ContractError, match="Unknown source type 'zip'"):
        reread.begin(contract)
    monkeypatch.syspath_prepend(site)
    run = reread.begin(contract)
    assert run.verify().state == "partial"
    add("december.txt")
    assert run.verify().state == "complete"
    add("draft.txt")
    assert run.verify().state == "unexpected"
    (tmp_path / "pack.zip").write_bytes(b"PK")
    assert run.verify().state == "unverified"


@pytest.mark.parametrize("target", ["json:loads", "json:JSONDecoder", "no_such_module:Source"])
def test_an_entry_point_that_is_no_source_is_a_contract_error(tmp_path, monkeypatch, target):
    about = tmp_path / "broken-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[reread.sources]\nbroken = {target}\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(reread.ContractError, match="'broken' cannot be loaded"):
        reread.begin({"reread": 1, "task": "None.", "sources": {"s": {"type": "broken"}}, "require": {}})


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("def read(self, request): yield Shape()", "sets no `options_type`"),
        ("options_type = SourceOptions", "has no method `read`"),
        ("options_type = SourceOptions; read = lambda *_: [Shape(key='id')]", "is no tuple"),
        ("options_type = SourceOptions; read = lambda *_: [Shape(columns=['id'])]", "is no tuple"),
    ],
)
def test_a_slip_in_a_source_is_named(monkeypatch, body, fault):
    module = types.ModuleType("slips")
    exec(f"from reread.plugin import *\nclass Slip(Source):\n    {body}", vars(module))
    monkeypatch.setitem(sys.modules, "slips", module)
    monkeypatch.setitem(BUILT_IN, "slip", "slips:Slip")
    with pytest.raises(reread.ContractError, match=fault):
        reread.begin({"reread": 1, "task": "None.", "sources": {"s": {"type": "slip"}}, "require": {}})
