"""The report as a reader uses it."""

import base64
import html
import re
import shlex

from oddl.report.paper_index import ITEMS
from oddl.results.records import read_record
from tests.report.made_up import around


def text_of(suite, part=".*"):
    suite.build("report")
    found = re.search(part, suite.manifest.report.read_text(), re.S)[0]
    return " ".join(html.unescape(re.sub("<.*?>", " ", found)).split())


def test_every_link_leads_somewhere(paper):
    page = paper.manifest.report.read_text()
    anchors = re.findall(r' id="(.*?)"', page)
    assert len(anchors) == len(set(anchors))
    targets = set(re.findall(r'href="#(.*?)"', page))
    assert {"content", "claim-12", *ITEMS.values()} <= targets <= set(anchors)
    saved = dict(re.findall(r'download="(.*?)" href="data:.*?;base64,(.*?)"', page))
    for name in paper.manifest.experiments.keys() - {"claims"}:
        for path in paper.manifest.outputs(name):
            if path.suffix in (".csv", ".tex", ".pdf"):
                assert base64.b64decode(saved[path.name]) == path.read_bytes()
    assert b"{memory.pdf}" in base64.b64decode(saved["memory.tex"])
    assert b"oddl verify" in base64.b64decode(saved["memory-seeds.csv"])


def test_the_opening_sentences_follow_the_records(suite):
    opening = '<p class="finding">.*?</p>'
    cell = suite.add("accuracy", "oddl-s", around(52.5), "split-cifar10")
    assert "photographs, the paper's method reaches its published" in text_of(suite, opening)
    path = cell.slots[0].record
    path.write_text(read_record(path).model_copy(update={"accuracy": 22.4}).model_dump_json())
    assert "falls 10 percentage points short" in text_of(suite, opening)
    assert "gap closes" not in text_of(suite, opening)
    for path in (slot.record for slot in cell.slots):
        told = {"routed_accuracy": {"task": 70}}
        path.write_text(read_record(path).model_copy(update=told).model_dump_json())
    assert "That gap closes if the model is told" in text_of(suite, opening)


def test_a_cell_shows_its_verdict_its_seeds_and_a_command_for_each(suite):
    suite.add("accuracy", "mir", [93, 93.5, 94], settings={"lr": 0.05})
    text = text_of(suite)
    assert "93.50 ± 0.50 (n = 3) reproduced" in text
    assert "lr=0.05" in text
    command = re.search(r"Seed 1: 93.50% in 60 s\. (oddl verify \S+)", text)[1]
    assert read_record(suite.folder / shlex.split(command)[2]).accuracy == 93.5


def test_a_large_miss_has_a_reason_only_if_a_run_gives_one(suite):
    suite.add("accuracy", "dynamic-ocm", around(80))
    assert "is 14.0 points short. No stored run explains that." in text_of(suite)
    suite.declare("dynamic-ocm", view="routing")
    suite.add("dynamic-ocm", "dynamic-ocm", around(93), variant="our random promotion")
    assert "promoted at random, which is our change, it scores 93.0" in text_of(suite)


def test_a_method_has_one_row_across_protocols(suite):
    suite.add("fuzzy", "oddl", around(94), "fuzzy-mnist")
    suite.add("fuzzy", "oddl", around(28), "fuzzy-miniimagenet", protocol="gmed")
    suite.build("fuzzy")
    assert re.search(r"\| ODDL \| cope / gmed \| 94\.00.*\| 28\.00", suite.text("fuzzy", "md"))


def test_what_is_missing_has_a_total(suite):
    suite.add("accuracy", "mir", [90, None, None])
    suite.add("accuracy", "gss", [None], optional=True)
    assert "lack 2 runs, estimated at 20 min" in text_of(suite)
