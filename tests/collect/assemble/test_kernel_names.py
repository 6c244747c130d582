"""Demangling, with stand-ins for the demanglers that a machine may have."""

import pytest

import roclake
from support.readers import column, rows
from support.synthetic import Launch, Process, write_csv

WORKS = 'while read -r name; do echo "scale(float*)"; done'


@pytest.fixture
def imported(tmp_path, monkeypatch):
    def run(kernel, programs):
        (folder := tmp_path / "bin").mkdir()
        for name, script in programs.items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))
        roclake.import_recordings(write_csv(tmp_path / "in", Process([Launch(kernel, {"A": 1})])))
        notes = rows("diagnostics", "code", "severity", "message")
        return column("dispatches", "kernel_name"), [n[1:] for n in notes if "names_" in n[0]]

    return run


def test_without_a_demangler_there_is_a_warning(imported):
    names, [(severity, message)] = imported("_Z5scalePf.kd", {"c++filt": "exit 1"})
    assert (names, severity) == (["_Z5scalePf"], "warning")
    assert "_Z5scalePf): llvm-cxxfilt is not on PATH, and c++filt failed" in message


def test_a_broken_demangler_gives_way_to_the_next(imported):
    programs = {"llvm-cxxfilt": "exit 127", "c++filt": WORKS}
    assert imported("_Z5scalePf", programs) == (["scale(float*)"], [])


def test_a_name_that_the_demangler_does_not_understand_is_reported(imported):
    names, [(_, message)] = imported("_Z5scalePDF16b", {"c++filt": "read -r name; echo $name"})
    assert names == ["_Z5scalePDF16b"]
    assert "c++filt cannot demangle 1 kernel name" in message


def test_plain_names_need_no_demangler(imported):
    assert imported("scale(float*) [clone .kd]", {}) == (["scale(float*)"], [])
