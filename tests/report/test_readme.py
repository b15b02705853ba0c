import pytest

from oddl.report.__main__ import main
from tests.report.made_up import around


def block(marker, content="old"):
    return f"before\n<!-- {marker}:start -->\n{content}\n<!-- {marker}:end -->\nafter\n"


@pytest.fixture
def project(suite, monkeypatch):
    monkeypatch.chdir(suite.folder)
    (suite.folder / "docs").mkdir()
    (suite.folder / "README.md").write_text(block("headline"))
    suite.add("accuracy", "mir", around(93))
    suite.add("accuracy", "gss", [None])
    suite.add("accuracy", "mir", [None], "split-cifar10")
    return suite


def test_the_headline_shows_only_what_ran(project):
    project.build("readme")
    text = (project.folder / "README.md").read_text()
    assert [line for line in text.splitlines() if line.startswith("|")] == [
        "| Method | Protocol | Split MNIST, measured | Split MNIST, published |",
        "| :-- | :-- | --: | --: |",
        "| MIR | cope | 93.00 ± 0.10 (n = 3) | *93.20 ± 0.36* |",
    ]
    assert text.startswith("before\n<!-- headline:start -->\n")
    assert text.endswith("\n<!-- headline:end -->\nafter\n")
    project.build("readme")
    assert (project.folder / "README.md").read_text() == text


def test_blocks_in_docs_are_refreshed_and_other_files_left_alone(project):
    project.add("routing", "oddl", [None])
    findings, plain = project.folder / "docs/findings.md", project.folder / "docs/plain.md"
    findings.write_text("".join(block(f"table:{name}") for name in ("accuracy", "routing", "time")))
    plain.write_text("Write `<!-- table:NAME:start -->` to embed a table.\n")
    written = plain.stat().st_mtime_ns
    project.build("readme")
    text = findings.read_text()
    assert "\nold\n" not in text
    for expected in ("93.00 ± 0.10", "routing: not run.", "time: not run."):
        assert expected in text
    assert plain.stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (block("table:acuracy"), "Did you mean 'accuracy'?"),
        ("<!-- table:accuracy:start -->\nprose\n" + block("table:accuracy"), "lacks its partner"),
    ],
)
def test_a_faulty_marker_changes_no_file(project, capsys, text, message):
    (project.folder / "docs/findings.md").write_text(text)
    assert main([str(project.save()), "readme"]) == 1
    assert message in capsys.readouterr().err
    assert (project.folder / "README.md").read_text() == block("headline")
    assert (project.folder / "docs/findings.md").read_text() == text
