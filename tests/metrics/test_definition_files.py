import pytest

from roclake import Definitions, list_metrics
from roclake.errors import DefinitionError
from roclake.metrics.language import limits

BY_NAME = """\
Twice:
  architectures:
    gfx90a/gfx942:
      expression: 2 * SQ_NEW
    gfx1100:
      expression: 3
  description: Wellen, gezählt
SQ_NEW:
  architectures:
    gfx90a/gfx942:
      block: SQ
      event: 4
"""
LISTED = """\
rocprofiler-sdk:
  counters-schema-version: 1
  counters:
  - name: Twice
    description: Wellen, gezählt
    definitions:
    - architectures:
      - gfx90a
      - gfx942
      expression: 2 * SQ_NEW
    - architectures: [gfx1100]
      expression: 3
  - name: SQ_NEW
    definitions:
    - architectures: [gfx90a, gfx942]
      block: SQ
      event: 4
"""
SAVED = {
    "plain": lambda text: text.encode(),
    "crlf and mark": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: text.encode("latin-1"),
    "markers and comments": lambda text: f"# mine\n---\n{text}...\n---\n".encode(),
    "indented, no last newline": lambda text: (
        ("  " + text.replace("\n", " \n  ")).rstrip().encode()
    ),
    "quoted": lambda text: text.replace("2 * SQ_NEW", "'2 * SQ_NEW'  # twice").encode(),
    "block": lambda text: text.replace("2 * ", "|\n        2 * // twice\n        ").encode(),
    "folded": lambda text: text.replace("2 * ", ">-\n        2 *\n        ").encode(),
    "capitals": lambda text: (
        text.replace("expression", "Expression").replace("gfx", "GFX").encode()
    ),
}


def loaded(folder, *texts):
    files = [folder / f"own{number or ''}.yaml" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return Definitions(files)


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("layout", [BY_NAME, LISTED], ids=["by name", "listed"])
def test_both_layouts_as_people_save_them(tmp_path, layout, save):
    definitions = loaded(tmp_path, save(layout))
    assert [definitions.expand("Twice", arch) for arch in ("gfx942", "gfx1100")] == [
        "2 * SQ_NEW",
        "3",
    ]


def test_anchors_and_merges(tmp_path):
    definitions = loaded(
        tmp_path, "a: &a {expression: 1, unit: B}\nb: {<<: *a, expression: 2}\nc: *a"
    )
    rows = list_metrics(definitions=definitions, arch="gfx942").select(
        "metric", "expression", "unit"
    )
    assert rows.rows()[-3:] == [("a", "1", "B"), ("b", "2", "B"), ("c", "1", "B")]


def test_later_definitions_win_on_their_own_architectures(tmp_path):
    definitions = loaded(
        tmp_path, "CU_NUM: {expression: 1}", "CU_NUM: {expression: 2, architectures: gfx942}"
    )
    definitions.add("CU_NUM", "3", arch="gfx950")
    assert [definitions.expand("CU_NUM", arch) for arch in ("gfx90a", "gfx942", "gfx950")] == [
        "1",
        "2",
        "3",
    ]


def test_in_one_file_a_named_architecture_beats_all(tmp_path):
    definitions = loaded(
        tmp_path, "a: {architectures: {gfx942: {expression: 1}, global: {expression: 2}}}"
    )
    assert [definitions.expand("a", arch) for arch in ("gfx942", "gfx90a")] == ["1", "2"]


def test_a_loop_that_no_one_architecture_has_is_no_cycle(tmp_path):
    text = """
    a: {architectures: {gfx90a: {expression: b}, gfx942: {expression: 1}}}
    b: {architectures: {gfx90a: {expression: 2}, gfx942: {expression: a}}}
    """
    assert loaded(tmp_path, text).expand("a + b", "gfx942") == "1 + 1"


def test_rocm_names_the_installed_file(tmp_path, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    with pytest.raises(DefinitionError, match="set ROCM_PATH"):
        Definitions("rocm")
    (tmp_path / "share/rocprofiler-sdk").mkdir(parents=True)
    (tmp_path / "share/rocprofiler-sdk/counter_defs.yaml").write_bytes(LISTED.encode())
    assert Definitions("rocm").expand("Twice", "gfx1100") == "3"


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
BROKEN = {
    "empty": ("# nothing\n", "the file holds no definitions"),
    "syntax": ("a:\n  expression: [1\nb: 2", "line 3, column 2: not valid YAML"),
    "tab": ("a:\n\texpression: 1", "the line has a tab: use plain spaces"),
    "no-break space": (LISTED.replace("1\n", "1\xa0: 2\n"), "the line has a no-break space"),
    "binary": (b"\x89PNG\0\0", "not a YAML text file"),
    "a list": ("- a\n- b", "line 1: a file of definitions must be a mapping, not a list"),
    "no expression": (
        "a:\n  expresion: 1",
        "line 1: metric a has no expression and no block (it has: expresion)",
    ),
    "no name": (
        "rocprofiler-sdk:\n  counters:\n  - expression: 1",
        "line 3: this counter has no name",
    ),
    "bad name": ("a b: {expression: 1}", "line 1: 'a b' is not a name"),
    "taken name": ("simd_count: {expression: 1}", "taken by a built-in agent property"),
    "architecture": (
        "a: {expression: 1, architectures: [mi300]}",
        "'mi300' is not an architecture",
    ),
    "duplicate": (
        "a: {expression: 1}\na: {expression: 2}",
        "line 2: metric a: duplicate: it is already defined at line 1",
    ),
    "duplicate for one": (
        BY_NAME.replace("gfx1100", "gfx942"),
        "already defined for gfx942 at line 4",
    ),
    "duplicate key": (
        "a:\n  expression: 1\n  expression: 2",
        "line 3: metric a has a duplicate key",
    ),
    "alias": ("a: *b", "line 1: the alias *b is undefined"),
    "alias of itself": ("a: &a {<<: *a}", "line 1: the alias *a is undefined"),
    **{
        f"range {text}": (f"a: {{expression: 1, range: {text}}}", "a range is written [0, 100]")
        for text in ("5", "[0]", "[0, x]", "[100, 0]", "[0, nan]", "[[0], [1]]")
    },
    "deep": ("a: " + "[" * 60, "limit of 50 levels"),
    "aliases of aliases": (BOMB, "limit of 5,000,000 values"),
    "merges of merges": (
        "m0: &m0 {expression: 1}\n"
        + "".join(f"m{n + 1}: &m{n + 1} {{<<: *m{n}}}\n" for n in range(1200)),
        "limit of 50 levels",
    ),
}


@pytest.mark.parametrize(("text", "message"), BROKEN.values(), ids=BROKEN)
def test_a_broken_file_is_named_with_the_cause(tmp_path, text, message):
    with pytest.raises(DefinitionError) as raised:
        loaded(tmp_path, text)
    assert str(raised.value).startswith(str(tmp_path / "own.yaml"))
    assert message in str(raised.value)


def test_the_limit_on_a_files_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "YAML_BYTES", 2**20)
    full = "a: {expression: 1}".ljust(2**20)
    assert loaded(tmp_path, full).expand("a", "gfx942") == "1"
    with pytest.raises(DefinitionError, match="limit of 1 MiB"):
        loaded(tmp_path, full + " ")


def test_a_missing_file(tmp_path):
    with pytest.raises(DefinitionError, match=r"absent\.yaml: cannot read definitions"):
        Definitions(tmp_path / "absent.yaml")
